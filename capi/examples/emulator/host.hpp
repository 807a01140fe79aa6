// The emulator's own Vulkan: a device, a queue, a render pass and a few images. None of it knows of Heaviside.
#pragma once

#include "support.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

using Pixel = std::array<uint8_t, 4>;
using Commands = std::function<void(VkCommandBuffer)>;

// Owns each object that it makes.
class Host {
public:
    static constexpr uint32_t API_VERSION = VK_API_VERSION_1_3;
    static constexpr VkFormat FORMAT = VK_FORMAT_R8G8B8A8_UNORM;
    static constexpr uint32_t SIDE = 16;

    struct Buffer {
        VkBuffer handle;
        void* mapped;
    };

    Host();
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host();

    Buffer buffer(VkDeviceSize size, VkBufferUsageFlags usage);
    // A texture of one texel.
    VkImageView texel(VkClearColorValue color);
    // Records, submits and waits.
    void run(const Commands& record);
    // Records within the render pass, and gives the picture.
    std::vector<Pixel> paint(const Commands& draw);
    uint32_t memory_type(uint32_t allowed, VkMemoryPropertyFlags wanted) const;

    // An object that is destroyed with the host.
    template <typename T, typename Info>
    T create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
             void (*destroy)(VkDevice, T, const VkAllocationCallbacks*), const Info& info) {
        T object;
        check(make(device, &info, nullptr, &object));
        cleanups.push_back([=, this] { destroy(device, object, nullptr); });
        return object;
    }

    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;
    VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    VkRenderPass render_pass = VK_NULL_HANDLE;

private:
    void create_device();
    void create_canvas();
    VkDeviceMemory allocate(const VkMemoryRequirements& requirements, VkMemoryPropertyFlags wanted, bool addressed = false);
    std::pair<VkImage, VkImageView> image(uint32_t side, VkImageUsageFlags usage);

    // What `device_info` points to.
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT};
    VkPhysicalDeviceVulkan13Features features_1_3{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
    VkPhysicalDeviceVulkan12Features features_1_2{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &features_1_3};
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features_1_2};
    std::vector<const char*> extensions;
    float priority = 1;
    VkDeviceQueueCreateInfo queue_info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};

    VkQueue queue = VK_NULL_HANDLE;
    VkCommandPool pool = VK_NULL_HANDLE;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    VkImage canvas = VK_NULL_HANDLE;
    VkFramebuffer framebuffer = VK_NULL_HANDLE;
    Buffer readback{};
    std::vector<std::function<void()>> cleanups;
};
