// What the example leaves out of heaviside.h, and each way to fail. It takes a folder to write in.

#include "expect.h"
#include "rig.hpp"

#include <filesystem>
#include <fstream>
#include <thread>

namespace {

constexpr Pixel RED{255, 0, 0, 0}, GREEN{0, 255, 0, 0}, BLACK{};
HvPacket packet;
std::string logged;

HvStatus prepare(Rig& rig, bool wait = true) {
    return hv_context_prepare_draw(rig.context.get(), &rig.guest, wait, &packet);
}

Pixel pixel(Rig& rig, const Commands& before_draw = [](auto) {}) {
    SUCCEEDS(prepare(rig));
    const auto picture = rig.host.paint([&](VkCommandBuffer commands) {
        SUCCEEDS(hv_recorder_record(rig.recorder.get(), commands, &packet));
        before_draw(commands);
        vkCmdDraw(commands, 3, 1, 0, 0);
    });
    hv_context_retire(rig.context.get(), packet.tick);
    return picture[0];
}

void dispatch(Rig& rig, uint32_t threads) {
    SUCCEEDS(hv_context_prepare_dispatch(rig.context.get(), &rig.guest, {{threads, 1, 1}}, true, &packet));
    rig.host.run([&](VkCommandBuffer commands) {
        SUCCEEDS(hv_recorder_record(rig.recorder.get(), commands, &packet));
        vkCmdDispatch(commands, 1, 1, 1);
    });
}

HvGuestProgram paint_with(Rig& rig, const std::string& body) {
    rig.bind(HV_STAGE_VERTEX, FULL_SCREEN + "EXIT");
    return rig.bind(HV_STAGE_FRAGMENT, Rig::painting(body));
}

void state_and_constants_reach_the_picture(Host& host) {
    HvManagerOptions options = Rig::options(host);
    options.dynamic_states = HV_DYNAMIC_STATE_CULL_MODE;
    Rig rig(host, options);
    HvContext* context = rig.context.get();
    paint_with(rig, "MOV R0, c[0x3][0x0]");
    VkCullModeFlags culled = VK_CULL_MODE_NONE;
    const auto draw = [&] { return pixel(rig, [&](VkCommandBuffer commands) { vkCmdSetCullMode(commands, culled); }); };

    const auto buffer = host.buffer(256, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    *static_cast<float*>(buffer.mapped) = 1;
    SUCCEEDS(hv_context_bind_constant_range(context, HV_STAGE_FRAGMENT, 3, 0x9000, {buffer.handle, 0, 256}));
    EXPECT(draw() == RED && packet.color_components == 0xf && !packet.has_prepass && hv_context_tick(context) == 2);

    HvShaderState state = hv_shader_state_default();
    state.alpha_test = HV_COMPARE_OP_GREATER;
    SUCCEEDS(hv_context_set_shader_state(context, &state));
    EXPECT(draw() == BLACK && packet.uses & HV_USES_DISCARD);
    hv_context_edit_push_constants(context)->alpha_reference = -1;
    EXPECT(draw() == RED);
    culled = VK_CULL_MODE_FRONT_AND_BACK;
    EXPECT(draw() == BLACK);
    culled = VK_CULL_MODE_NONE;
    SUCCEEDS(hv_context_bind_constant_bytes(context, HV_STAGE_FRAGMENT, 3, nullptr, 0));
    EXPECT(draw() == BLACK && hv_recorder_counters(rig.recorder.get()).pipelines_bound == 5);
}

void a_dispatch_writes_guest_memory(Host& host) {
    static Host::Buffer buffer;
    buffer = host.buffer(256, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    Rig rig(host, Rig::options(host));
    rig.guest.storage = [](void*, const HvStorageRequest* request, HvBufferRange* out) noexcept {
        EXPECT(request->address == 0x4000 && request->size == 64 && request->written);
        *out = {buffer.handle, 0, request->size};
        return true;
    };
    rig.bind(HV_STAGE_COMPUTE, "S2R R2, SR_TID.X; ISCADD R0.CC, R2, c[0x0][0x310], 2; IADD.X R1, RZ, c[0x0][0x314]\n"
                               "STG.E [R0], R2; EXIT");
    uint32_t driver_words[0x320 / 4] = {};
    driver_words[0x310 / 4] = 0x4000;
    driver_words[0x318 / 4] = 64;
    SUCCEEDS(hv_context_bind_constant_bytes(rig.context.get(), HV_STAGE_COMPUTE, 0, driver_words, sizeof driver_words));
    dispatch(rig, 16);
    EXPECT(static_cast<uint32_t*>(buffer.mapped)[15] == 15 && packet.uses & HV_USES_STORES);
}

// NVN keeps the handle of texture 0 at c[2][0x20].
void bind_handle(Rig& rig, uint32_t handle) {
    const uint32_t words[9] = {0, 0, 0, 0, 0, 0, 0, 0, handle};
    SUCCEEDS(hv_context_bind_constant_bytes(rig.context.get(), HV_STAGE_FRAGMENT, 2, words, sizeof words));
}

void a_texel_buffer_is_fetched_from(Host& host) {
    static VkBufferView view;
    const auto buffer = host.buffer(8, VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT);
    static_cast<Pixel*>(buffer.mapped)[1] = {1, 2, 3, 4};
    view = host.create(vkCreateBufferView, vkDestroyBufferView,
                       {VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO, nullptr, 0, buffer.handle, Host::FORMAT, 0, 8});
    Rig rig(host, Rig::options(host));
    rig.guest.texture_facts = [](void*, uint32_t, HvTextureFacts* out) noexcept {
        return *out = {.has_shape = true, .shape = HV_TEXTURE_TYPE_BUFFER}, true;
    };
    rig.guest.texel_buffer = [](void*, const HvTextureRequest* request) noexcept -> VkBufferView {
        EXPECT(request->stage == HV_STAGE_FRAGMENT && request->view.shape == HV_TEXTURE_TYPE_BUFFER);
        EXPECT(!request->storage && !request->written);
        return request->handle == 6 ? view : VK_NULL_HANDLE;
    };
    paint_with(rig, "MOV R4, 1; TLD.1D.LZ R0, R4, RZ, 0x8, 0xf");
    bind_handle(rig, 6);
    EXPECT((pixel(rig) == Pixel{1, 2, 3, 4}));
    bind_handle(rig, 7);
    FAILS(prepare(rig), UNSUPPORTED, "null descriptors");
}

void the_emulators_sampler_is_used(Host& host) {
    static VkSampler bordered;
    static HvComparison asked;
    bordered = host.create(vkCreateSampler, vkDestroySampler,
                           {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                            .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
                            .borderColor = VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE});
    HvManagerOptions options = Rig::options(host);
    options.pools = {.textures = 1, .samplers = 4};
    Rig rig(host, options);
    rig.console.textures[0] = host.texel({.float32 = {1, 0, 0, 0}});
    rig.guest.sampler = [](void*, uint32_t handle, HvComparison comparison) noexcept -> VkSampler {
        asked = comparison;
        return handle >> 20 == 3 ? bordered : VK_NULL_HANDLE;
    };
    const std::string outside = "MOV32I R4, 2.0; MOV R5, RZ;";
    constexpr Pixel WHITE{255, 255, 255, 255};
    paint_with(rig, outside + "TEX.2D.LZ R0, R4, RZ, 0x8, 0xf");
    EXPECT(pixel(rig) == RED);
    bind_handle(rig, 3 << 20);
    EXPECT(pixel(rig) == WHITE && asked == HV_COMPARISON_OFF);

    // A handle that passes through a float cannot be traced, and so indexes the pools.
    paint_with(rig, outside + "I2F.F32.U32 R6, c[0x2][0x20]; F2I.U32.F32.TRUNC R6, R6; TEX.B.2D.LZ R0, R4, R6, 0xf");
    EXPECT(pixel(rig) == WHITE && asked == HV_COMPARISON_AS_MADE);

    paint_with(rig, outside + "TEX.2D.LZ.DC R0, R4, R5, 0x8, 0x1");
    EXPECT(prepare(rig) == HV_STATUS_OK && asked == HV_COMPARISON_ON);
}

void a_pointer_is_followed_through_the_address_table(Host& host) {
    static HvAddressRange ranges[2];
    static const HvAddressRange* table;
    const auto buffer = host.buffer(32, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT);
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.handle};
    const VkDeviceAddress start = vkGetBufferDeviceAddress(host.device, &info);
    ranges[0] = {.guest = 0x1000, .bytes = 8, .host = start};
    ranges[1] = {.guest = 0x7'0000'8000, .bytes = 8, .host = start + 16};
    auto& words = *static_cast<std::array<uint32_t, 8>*>(buffer.mapped);
    words = {0x8000, 0x7};

    HvManagerOptions options = Rig::options(host);
    options.address_table = true;
    Rig rig(host, options);
    rig.guest.address_table = [](void*, const HvAddressRange** out) noexcept { return *out = table, std::size(ranges); };
    // Each thread stores a word further on, so the last two are past the range.
    rig.bind(HV_STAGE_COMPUTE, "MOV R2, 0x1000; MOV R3, RZ; LDG.E.64 R4, [R2]; S2R R0, SR_TID.X; ISCADD R4, R0, R4, 2\n"
                               "IADD R0, R0, 50; STG.E [R4], R0; EXIT");
    FAILS(hv_context_prepare_dispatch(rig.context.get(), &rig.guest, {{4, 1, 1}}, true, &packet), BAD_ARGUMENT,
          "`address_table` is null");
    table = ranges;
    dispatch(rig, 4);
    EXPECT((words == std::array<uint32_t, 8>{0x8000, 0x7, 0, 0, 50, 51}) && packet.uses & HV_USES_UNBOUNDED_WRITES);
}

void the_emulator_brings_workers_and_memory(Host& host) {
    static int jobs, allocations;
    static VkResult room;
    HvManagerOptions options = Rig::options(host);
    options.on_work = [](void*) noexcept { jobs++; };
    options.allocate_memory = [](void* user, const VkMemoryRequirements* wanted, HvMappedMemory* out) noexcept {
        const Host& host = *static_cast<Host*>(user);
        const uint32_t type = host.memory_type(wanted->memoryTypeBits, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
        const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, wanted->size, type};
        if (room != VK_SUCCESS || vkAllocateMemory(host.device, &info, nullptr, &out->memory) != VK_SUCCESS) {
            return room;
        }
        allocations++;
        return vkMapMemory(host.device, out->memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&out->mapped));
    };
    HvManager* manager;
    FAILS(hv_manager_create(Rig::borrow(host).get(), &options, &manager), BAD_ARGUMENT, "free_memory");
    options.free_memory = [](void* user, const HvMappedMemory* memory) noexcept {
        vkFreeMemory(static_cast<Host*>(user)->device, memory->memory, nullptr);
        allocations--;
    };
    {
        Rig rig(host, options);
        HvContext* other;
        room = VK_ERROR_OUT_OF_DEVICE_MEMORY;
        FAILS(hv_context_create(rig.manager.get(), &other), OUT_OF_MEMORY, "allocate_memory");
        room = VK_SUCCESS;
        paint_with(rig, "MOV32I R0, 1.0");
        EXPECT(prepare(rig, false) == HV_STATUS_NOT_READY && jobs == 1 && hv_manager_pending_jobs(rig.manager.get()) == 1);
        std::thread([&] { EXPECT(hv_manager_work(rig.manager.get())); }).join();
        SUCCEEDS(prepare(rig, false));
        // The context keeps the manager alive.
        rig.manager.reset();
        EXPECT(pixel(rig) == RED && allocations > 0);
    }
    EXPECT(allocations == 0);
}

void programs_are_watched_dumped_and_replaced(Host& host, const std::filesystem::path& folder) {
    static uint64_t hash, watched;
    static std::vector<uint32_t> spirv;
    HvManagerOptions options = Rig::options(host);
    options.dump_folder = folder.c_str();
    options.on_module = [](void*, const HvTranslation* it) noexcept {
        hash = it->program_hash;
        spirv.assign(it->module.spirv, it->module.spirv + it->module.word_count);
    };
    Rig rig(host, options);
    rig.guest.watch_code = [](void*, uint64_t address, uint32_t) noexcept { watched = address; };
    const HvGuestProgram program = paint_with(rig, "MOV32I R0, 1.0");
    EXPECT(pixel(rig) == RED && watched == program.address && !std::filesystem::is_empty(folder));
    const auto red_code = rig.console.memory[program.address];
    const auto red_spirv = spirv;

    const auto reporter = make(hv_write_reporter_destroy, hv_write_reporter_create, rig.context.get());
    rig.console.load(program.address, HV_STAGE_FRAGMENT, Rig::painting("MOV32I R1, 1.0"));
    std::thread(hv_write_reporter_memory_written, reporter.get(), program.address, 0x100).join();
    EXPECT(pixel(rig) == GREEN);
    const uint64_t green = hash;
    SUCCEEDS(hv_manager_replace_code(rig.manager.get(), green, red_code.data(), red_code.size()));
    EXPECT(pixel(rig) == RED);
    SUCCEEDS(hv_manager_replace_code(rig.manager.get(), green, nullptr, 0));
    EXPECT(pixel(rig) == GREEN);
    SUCCEEDS(hv_manager_replace_spirv(rig.manager.get(), green, red_spirv.data(), red_spirv.size()));
    EXPECT(pixel(rig) == RED);
}

void a_prepass_stands_in_for_a_geometry_stage(Host& host) {
    const auto device = Rig::borrow(host);
    SUCCEEDS(hv_device_narrow(device.get(), "minimal"));
    Rig rig(host, Rig::options(host), device.get());
    paint_with(rig, "IPA.CONSTANT R1, a[0x60]; MOV32I R0, 1.0");
    FAILS(prepare(rig), UNSUPPORTED, "");
    rig.guest.draw = [](void*, HvDraw* out) noexcept { return *out = {.count = 3, .instances = 1}, true; };
    SUCCEEDS(prepare(rig));
    HvRedraw redraw;
    host.run([&](VkCommandBuffer commands) {
        SUCCEEDS(hv_recorder_record_prepass(rig.recorder.get(), commands, &packet, &redraw));
    });
    hv_recorder_invalidate(rig.recorder.get());
    const auto picture = host.paint([&](VkCommandBuffer commands) {
        SUCCEEDS(hv_recorder_record(rig.recorder.get(), commands, &packet));
        vkCmdDraw(commands, redraw.vertices, redraw.instances, 0, 0);
    });
    EXPECT(packet.has_prepass && picture[0] == RED);
}

void failures_leave_the_context_usable(Host& host) {
    Rig rig(host, Rig::options(host));
    HvContext* context = rig.context.get();
    FAILS(prepare(rig), INVALID_STATE, "");
    paint_with(rig, ".word 0xffffffffffffffff");
    FAILS(prepare(rig), UNTRANSLATABLE, "fragment program at 0x");
    EXPECT(logged.find("could not be parsed; error: fragment program") != std::string::npos);

    rig.console.textures[0] = host.texel({.float32 = {1, 0, 0, 0}});
    paint_with(rig, "TEX.2D.LZ R0, R2, RZ, 0x8, 0x1");
    rig.guest.texture_facts = [](void*, uint32_t, HvTextureFacts* out) noexcept {
        return out->components = static_cast<HvComponentType>(9), true;
    };
    FAILS(prepare(rig), BAD_ARGUMENT, "9 is no HvComponentType");
    FAILS(prepare(rig), BAD_ARGUMENT, "9 is no HvComponentType");
    rig.guest = rig.console.guest();
    hv_context_edit_fixed_state(context)->raster.viewports = 200;
    FAILS(prepare(rig), UNSUPPORTED, "viewports");
    hv_context_edit_fixed_state(context)->raster = hv_fixed_state_default().raster;

    const HvPacket blank{};
    HvDevice* device;
    HvDeviceInfo no_loader{nullptr, host.instance, host.physical_device, host.device, Host::API_VERSION};
    FAILS(hv_device_create(&no_loader, &device), BAD_ARGUMENT, "get_instance_proc_addr");
    FAILS(hv_device_set_quirk(Rig::borrow(host).get(), "gremlins", true), BAD_ARGUMENT, "gremlins");
    FAILS(hv_context_bind_constant_memory(context, HV_STAGE_VERTEX, 18, 0, 16), INVALID_STATE, "");
    FAILS(hv_context_bind_program(context, static_cast<HvStage>(9), nullptr), BAD_ARGUMENT, "9 is no HvStage");
    FAILS(hv_context_prepare_draw(context, nullptr, true, &packet), BAD_ARGUMENT, "`guest` is null");
    FAILS(hv_recorder_record(rig.recorder.get(), nullptr, &blank), BAD_ARGUMENT, "never prepared");
    EXPECT(!hv_context_edit_fixed_state(nullptr) && !hv_manager_work(nullptr) && !hv_context_tick(nullptr));
    EXPECT(pixel(rig) == RED);
}

void the_cache_is_repaired_follows_settings_and_is_cancelled(Host& host, const std::filesystem::path& path) {
    std::ofstream(path) << "This is no database, but it is long enough to be taken for a damaged one.";
    static int repairs;
    const auto on_event = [](void*, HvCacheEvent event, const char* message) noexcept {
        repairs += event == HV_CACHE_EVENT_REPAIRED && strstr(message, ".corrupt-1");
    };
    const auto cache = make(hv_disk_cache_destroy, hv_disk_cache_open, path.c_str(), +on_event, nullptr);
    auto driver = make(hv_driver_cache_destroy, hv_driver_cache_open, Rig::borrow(host).get(), path.c_str());
    HvManagerOptions options = Rig::options(host);
    options.disk_cache = cache.get();
    options.driver_cache = driver.get();
    Rig first(host, options), second(host, options);
    SUCCEEDS(hv_driver_cache_save(driver.get()));
    driver.reset();
    paint_with(first, "MOV32I R0, 1.0");
    EXPECT(pixel(first) == RED && repairs == 1);
    SUCCEEDS(hv_disk_cache_flush(cache.get()));

    HvShaderState settings = hv_shader_state_default();
    settings.resolution_scaling = true;
    const auto warm = [&] { return make(hv_warming_destroy, hv_disk_cache_warm, cache.get(), second.manager.get(), &settings); };
    const auto cancelled = warm(), finished = warm();
    hv_warming_cancel(cancelled.get());
    hv_manager_wait_idle(second.manager.get());
    EXPECT(hv_warming_progress(cancelled.get()).cancelled == 1 && hv_warming_progress(finished.get()).ready == 1);
    SUCCEEDS(hv_context_set_shader_state(second.context.get(), &settings));
    paint_with(second, "MOV32I R0, 1.0");
    EXPECT(pixel(second) == RED && hv_manager_counters(second.manager.get()).draws_unready == 0);

    HvDiskCache* other;
    FAILS(hv_disk_cache_open(path.parent_path().c_str(), nullptr, nullptr, &other), CACHE_UNAVAILABLE, "folder");
}

} // namespace

int main(int, char** arguments) {
    const std::filesystem::path folder = arguments[1];
    const auto log = [](void*, HvLogLevel, const char* message) noexcept { logged += message; };
    SUCCEEDS(hv_set_log(HV_LOG_LEVEL_WARNING, log, nullptr));
    FAILS(hv_set_log(HV_LOG_LEVEL_INFO, log, nullptr), INVALID_STATE, "already");
    Host host;
    state_and_constants_reach_the_picture(host);
    a_dispatch_writes_guest_memory(host);
    a_texel_buffer_is_fetched_from(host);
    the_emulators_sampler_is_used(host);
    a_pointer_is_followed_through_the_address_table(host);
    the_emulator_brings_workers_and_memory(host);
    programs_are_watched_dumped_and_replaced(host, folder);
    a_prepass_stands_in_for_a_geometry_stage(host);
    failures_leave_the_context_usable(host);
    the_cache_is_repaired_follows_settings_and_is_cancelled(host, folder / "title.db");
    puts("passed");
}
