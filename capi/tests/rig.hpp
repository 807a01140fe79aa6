// A context on the example's machine, for the tests and the benchmark.
#pragma once

#include "console.hpp"
#include "host.hpp"

struct Rig {
    Host& host;
    Console console;
    HvGuest guest = console.guest();
    Owned<HvManager> manager;
    Owned<HvContext> context = make(hv_context_destroy, hv_context_create, manager.get());
    Owned<HvRecorder> recorder = make(hv_recorder_destroy, hv_recorder_create, context.get());
    uint64_t next_address = 0x30;

    static Owned<HvDevice> borrow(Host& host) {
        const HvDeviceInfo info{vkGetInstanceProcAddr, host.instance,     host.physical_device,
                                host.device,           Host::API_VERSION, &host.device_info};
        return make(hv_device_destroy, hv_device_create, &info);
    }

    // There are no workers, so that the caller decides when jobs run.
    static HvManagerOptions options(Host& host) {
        HvManagerOptions options = hv_manager_options_default();
        options.worker_threads = 0;
        options.user = &host;
        options.render_pass = [](void* user, const HvTargets*, VkRenderPass* out) noexcept {
            *out = static_cast<Host*>(user)->render_pass;
            return VK_SUCCESS;
        };
        return options;
    }

    Rig(Host& host, const HvManagerOptions& options, const HvDevice* device)
        : host(host), manager(make(hv_manager_destroy, hv_manager_create, device, &options)) {
        hv_context_edit_fixed_state(context.get())->targets.colors[0] = Host::FORMAT;
    }

    Rig(Host& host, const HvManagerOptions& options) : Rig(host, options, borrow(host).get()) {}

    // Loads a program at a new address, and binds it.
    HvGuestProgram bind(HvStage stage, const std::string& source) {
        const HvGuestProgram program = console.load(next_address += 0x1'0000, stage, source);
        check(hv_context_bind_program(context.get(), stage, &program));
        return program;
    }

    // The colour is what `body` leaves in R0 to R3, which start as 0.
    static std::string painting(const std::string& body) {
        return ".stage fragment; .color_mask 0xf; MOV R0, RZ; MOV R1, RZ; MOV R2, RZ; MOV R3, RZ\n" + body + "\nEXIT";
    }
};
