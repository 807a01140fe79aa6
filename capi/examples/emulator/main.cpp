// A very small emulator. One thread plays the guest's GPU and prepares draws; another records and submits them.
// It draws a few frames and checks each picture. Given the path of a cache, a second run compiles nothing at a draw.

#include "console.hpp"
#include "host.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>

namespace {

constexpr int FRAMES = 8;
constexpr uint64_t VERTEX_ADDRESS = 0x1'0030;
constexpr uint64_t FRAGMENT_ADDRESS = 0x2'0030;
constexpr uint64_t TINT_ADDRESS = 0x8'0000;
constexpr uint32_t TEXTURE = 5;

// Red comes from a constant buffer, green from a texture, and blue from the code.
std::string fragment_program(uint8_t blue) {
    return ".stage fragment; .color_mask 0xf\n"
           "MOV32I R4, 0.5;  MOV32I R5, 0.5;  TEX.2D.LZ R1, R4, RZ, 0x8, 0x2\n"
           "MOV R0, c[0x3][0x0];  MOV32I R2, " + std::to_string(blue / 255.0) + ";  MOV32I R3, 1.0;  EXIT";
}

// One submission, and the colour that it should give.
struct Frame {
    HvPacket packet;
    Pixel expected;
};

// The recording thread. It tells the other which tick has completed.
void record(Host& host, HvRecorder* recorder, std::vector<std::future<Frame>> frames, std::atomic<uint64_t>& completed) {
    for (auto& future : frames) {
        const Frame frame = future.get();
        const auto picture = host.paint([&](VkCommandBuffer commands) {
            check(hv_recorder_record(recorder, commands, &frame.packet));
            vkCmdDraw(commands, 3, 1, 0, 0);
        });
        completed = frame.packet.tick;
        if (!std::all_of(picture.begin(), picture.end(), [&](Pixel pixel) { return pixel == frame.expected; })) {
            throw std::runtime_error("frame " + std::to_string(frame.packet.tick) + " has the wrong colour");
        }
    }
}

// The guest's GPU thread. Each of the guest's register writes becomes one call.
void play(Console& console, HvContext* context, std::vector<std::promise<Frame>> frames,
          const std::atomic<uint64_t>& completed) {
    const HvGuest guest = console.guest();
    const HvGuestProgram vertex = console.load(VERTEX_ADDRESS, HV_STAGE_VERTEX, FULL_SCREEN + "EXIT");
    const HvGuestProgram fragment = console.load(FRAGMENT_ADDRESS, HV_STAGE_FRAGMENT, fragment_program(0));
    check(hv_context_bind_program(context, HV_STAGE_VERTEX, &vertex));
    check(hv_context_bind_program(context, HV_STAGE_FRAGMENT, &fragment));
    hv_context_edit_fixed_state(context)->targets.colors[0] = Host::FORMAT;

    // NVN keeps texture handles in c[2], from word 8.
    const uint32_t handles[9] = {0, 0, 0, 0, 0, 0, 0, 0, TEXTURE};
    check(hv_context_bind_constant_bytes(context, HV_STAGE_FRAGMENT, 2, handles, sizeof handles));
    check(hv_context_bind_constant_memory(context, HV_STAGE_FRAGMENT, 3, TINT_ADDRESS, sizeof(float)));

    uint8_t blue = 0;
    for (int number = 0; number < FRAMES; number++) {
        const auto red = static_cast<uint8_t>(number * 30);
        const float tint = red / 255.0f;
        console.write(TINT_ADDRESS, std::as_bytes(std::span(&tint, 1)));
        hv_context_memory_written(context, TINT_ADDRESS, sizeof tint);
        if (number == FRAMES / 2) {
            // The game loads another program over the first.
            blue = 200;
            console.load(FRAGMENT_ADDRESS, HV_STAGE_FRAGMENT, fragment_program(blue));
            hv_context_memory_written(context, FRAGMENT_ADDRESS, console.memory[FRAGMENT_ADDRESS].size());
        }
        hv_context_retire(context, completed);
        hv_context_set_tick(context, number + 1);
        Frame frame{.expected = {red, 153, blue, 255}};
        check(hv_context_prepare_draw(context, &guest, true, &frame.packet));
        frames[number].set_value(frame);
    }
}

void emulate(const char* cache_path) {
    Host host;
    const HvDeviceInfo device_info{vkGetInstanceProcAddr, host.instance,     host.physical_device,
                                   host.device,           Host::API_VERSION, &host.device_info};
    const auto device = make(hv_device_destroy, hv_device_create, &device_info);

    HvManagerOptions options = hv_manager_options_default();
    options.user = &host;
    // A real emulator looks the targets up in its own cache of render passes.
    options.render_pass = [](void* user, const HvTargets* targets, VkRenderPass* out) noexcept {
        *out = static_cast<Host*>(user)->render_pass;
        return targets->colors[0] == Host::FORMAT ? VK_SUCCESS : VK_ERROR_FORMAT_NOT_SUPPORTED;
    };

    // A game plays on without its cache.
    HvDiskCache* opened = nullptr;
    const auto tell = [](void*, HvCacheEvent, const char* message) noexcept { std::fprintf(stderr, "%s\n", message); };
    if (cache_path && hv_disk_cache_open(cache_path, tell, nullptr, &opened) != HV_STATUS_OK) {
        std::fprintf(stderr, "%s\n", hv_last_error());
    }
    const Owned<HvDiskCache> cache(opened, hv_disk_cache_destroy);
    Owned<HvDriverCache> driver_cache(nullptr, hv_driver_cache_destroy);
    if (cache) {
        driver_cache = make(hv_driver_cache_destroy, hv_driver_cache_open, device.get(), cache_path);
    }
    options.disk_cache = cache.get();
    options.driver_cache = driver_cache.get();
    const auto manager = make(hv_manager_destroy, hv_manager_create, device.get(), &options);

    HvProgress progress{};
    if (cache) {
        const auto warming = make(hv_warming_destroy, hv_disk_cache_warm, cache.get(), manager.get(), nullptr);
        // This is the loading screen. The game could also start at once.
        hv_manager_wait_idle(manager.get());
        progress = hv_warming_progress(warming.get());
    }

    const auto context = make(hv_context_destroy, hv_context_create, manager.get());
    const auto recorder = make(hv_recorder_destroy, hv_recorder_create, context.get());
    Console console;
    console.textures[TEXTURE] = host.texel({.float32 = {0.0f, 0.6f, 0.0f, 1.0f}});

    std::vector<std::promise<Frame>> promises(FRAMES);
    std::vector<std::future<Frame>> futures;
    for (auto& promise : promises) {
        futures.push_back(promise.get_future());
    }
    std::atomic<uint64_t> completed = 0;
    auto recording = std::async(std::launch::async, [&] { record(host, recorder.get(), std::move(futures), completed); });
    play(console, context.get(), std::move(promises), completed);
    recording.get();

    std::printf("%d frames are right: %d pipelines warmed, %d made at a draw\n", FRAMES, static_cast<int>(progress.ready),
                static_cast<int>(hv_manager_counters(manager.get()).draws_unready));
}

} // namespace

int main(int count, char** arguments) {
    try {
        emulate(count > 1 ? arguments[1] : nullptr);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
