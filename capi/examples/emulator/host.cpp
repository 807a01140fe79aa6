#include "host.hpp"

#include <algorithm>
#include <string_view>

namespace {

constexpr VkImageSubresourceRange WHOLE_IMAGE{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
constexpr VkMemoryPropertyFlags MAPPABLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

// Orders all that comes after it, on the host too, behind all before.
void barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    vkCmdPipelineBarrier(commands, stages, stages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr, 0, nullptr);
}

// Calls a Vulkan function twice: for the count, and for the list.
template <typename T, typename List>
std::vector<T> listed(List list) {
    uint32_t count = 0;
    list(&count, static_cast<T*>(nullptr));
    std::vector<T> all(count);
    list(&count, all.data());
    return all;
}

} // namespace

Host::Host() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = API_VERSION};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    check(vkCreateInstance(&info, nullptr, &instance));
    create_device();
    vkGetDeviceQueue(device, queue_info.queueFamilyIndex, 0, &queue);
    pool = create(vkCreateCommandPool, vkDestroyCommandPool,
                  {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, queue_info.queueFamilyIndex});
    const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                          VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    check(vkAllocateCommandBuffers(device, &one, &commands));
    create_canvas();
}

Host::~Host() {
    std::for_each(cleanups.rbegin(), cleanups.rend(), [](const auto& cleanup) { cleanup(); });
    vkDestroyDevice(device, nullptr);
    vkDestroyInstance(instance, nullptr);
}

// Heaviside uses whatever is enabled. This enables all core features, and the extensions that save the most time.
void Host::create_device() {
    const auto devices = listed<VkPhysicalDevice>([&](auto... out) { vkEnumeratePhysicalDevices(instance, out...); });
    const auto recent = std::find_if(devices.begin(), devices.end(), [](VkPhysicalDevice candidate) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(candidate, &properties);
        return properties.apiVersion >= API_VERSION;
    });
    if (recent == devices.end()) {
        throw std::runtime_error("this example needs a device with Vulkan 1.3");
    }
    physical_device = *recent;
    const auto families = listed<VkQueueFamilyProperties>(
        [&](auto... out) { vkGetPhysicalDeviceQueueFamilyProperties(physical_device, out...); });
    while (!(families.at(queue_info.queueFamilyIndex).queueFlags & VK_QUEUE_GRAPHICS_BIT)) {
        queue_info.queueFamilyIndex++;
    }

    const auto offered = listed<VkExtensionProperties>(
        [&](auto... out) { vkEnumerateDeviceExtensionProperties(physical_device, nullptr, out...); });
    const auto enable = [&](const char* name) {
        const auto has_name = [&](const auto& extension) { return std::string_view(name) == extension.extensionName; };
        return std::any_of(offered.begin(), offered.end(), has_name) && extensions.emplace_back(name);
    };
    enable(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    if (enable(VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME) && enable(VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME)) {
        features_1_3.pNext = &libraries;
    }
    vkGetPhysicalDeviceFeatures2(physical_device, &features);

    device_info.pNext = &features;
    device_info.queueCreateInfoCount = 1;
    device_info.pQueueCreateInfos = &queue_info;
    device_info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    device_info.ppEnabledExtensionNames = extensions.data();
    check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
}

void Host::create_canvas() {
    const VkAttachmentDescription attachment{.format = FORMAT,
                                             .samples = VK_SAMPLE_COUNT_1_BIT,
                                             .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                             .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                             .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                             .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    const VkAttachmentReference color{0, VK_IMAGE_LAYOUT_GENERAL};
    const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &color};
    render_pass = create(vkCreateRenderPass, vkDestroyRenderPass,
                         {VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &attachment, 1, &subpass});
    const auto [handle, view] = image(SIDE, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
    canvas = handle;
    framebuffer = create(vkCreateFramebuffer, vkDestroyFramebuffer,
                         {VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, render_pass, 1, &view, SIDE, SIDE, 1});
    readback = buffer(SIDE * SIDE * sizeof(Pixel), VK_BUFFER_USAGE_TRANSFER_DST_BIT);
}

uint32_t Host::memory_type(uint32_t allowed, VkMemoryPropertyFlags wanted) const {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical_device, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
        if (allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) {
            return type;
        }
    }
    throw std::runtime_error("no type of memory suits");
}

VkDeviceMemory Host::allocate(const VkMemoryRequirements& requirements, VkMemoryPropertyFlags wanted, bool addressed) {
    const uint32_t type = memory_type(requirements.memoryTypeBits, wanted);
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    return create(vkAllocateMemory, vkFreeMemory,
                  {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, addressed ? &flags : nullptr, requirements.size, type});
}

Host::Buffer Host::buffer(VkDeviceSize size, VkBufferUsageFlags usage) {
    Buffer made{create(vkCreateBuffer, vkDestroyBuffer, {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage})};
    VkMemoryRequirements requirements;
    vkGetBufferMemoryRequirements(device, made.handle, &requirements);
    const VkDeviceMemory memory = allocate(requirements, MAPPABLE, usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    check(vkBindBufferMemory(device, made.handle, memory, 0));
    check(vkMapMemory(device, memory, 0, size, 0, &made.mapped));
    return made;
}

// It is left in the general layout.
std::pair<VkImage, VkImageView> Host::image(uint32_t side, VkImageUsageFlags usage) {
    const VkImage handle = create(vkCreateImage, vkDestroyImage,
                                  {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, nullptr, 0, VK_IMAGE_TYPE_2D, FORMAT,
                                   {side, side, 1}, 1, 1, VK_SAMPLE_COUNT_1_BIT, VK_IMAGE_TILING_OPTIMAL, usage});
    VkMemoryRequirements requirements;
    vkGetImageMemoryRequirements(device, handle, &requirements);
    check(vkBindImageMemory(device, handle, allocate(requirements, 0), 0));
    run([&](VkCommandBuffer commands) {
        const VkImageMemoryBarrier change{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .image = handle,
                                          .subresourceRange = WHOLE_IMAGE};
        const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        vkCmdPipelineBarrier(commands, all, all, 0, 0, nullptr, 0, nullptr, 1, &change);
    });
    return {handle, create(vkCreateImageView, vkDestroyImageView,
                           {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, nullptr, 0, handle, VK_IMAGE_VIEW_TYPE_2D, FORMAT,
                            {}, WHOLE_IMAGE})};
}

VkImageView Host::texel(VkClearColorValue color) {
    const auto made = image(1, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    run([&](VkCommandBuffer commands) {
        vkCmdClearColorImage(commands, made.first, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &WHOLE_IMAGE);
    });
    return made.second;
}

void Host::run(const Commands& record) {
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkResetCommandPool(device, pool, 0));
    check(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    barrier(commands);
    check(vkEndCommandBuffer(commands));
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    check(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(queue));
}

std::vector<Pixel> Host::paint(const Commands& draw) {
    run([&](VkCommandBuffer commands) {
        const VkRect2D area{{0, 0}, {SIDE, SIDE}};
        const VkViewport viewport{0, 0, SIDE, SIDE, 0, 1};
        const VkClearValue black{};
        const VkRenderPassBeginInfo begin{
            VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr, render_pass, framebuffer, area, 1, &black};
        vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        vkCmdSetViewport(commands, 0, 1, &viewport);
        vkCmdSetScissor(commands, 0, 1, &area);
        draw(commands);
        vkCmdEndRenderPass(commands);
        barrier(commands);
        const VkBufferImageCopy copy{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {SIDE, SIDE, 1}};
        vkCmdCopyImageToBuffer(commands, canvas, VK_IMAGE_LAYOUT_GENERAL, readback.handle, 1, &copy);
    });
    const auto* pixels = static_cast<const Pixel*>(readback.mapped);
    return {pixels, pixels + SIDE * SIDE};
}
