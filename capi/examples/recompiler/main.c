// The recompiler alone, for an emulator that keeps its own back end and binding numbers.
// It translates two programs, prints what they need, and writes vertex.spv and fragment.spv.

#include <heaviside/recompiler.h>

#include <stdio.h>
#include <stdlib.h>

static const char *const VERTEX = ".stage vertex\n"
                                  "ALD.128 R0, a[0x80]; FMUL R0, R0, c[0x3][0x10]; AST.128 a[0x70], R0\n"
                                  "AST.64 a[0x80], R0; EXIT";

static const char *const FRAGMENT = ".stage fragment; .color_mask 0xf\n"
                                    "IPA.CONSTANT R4, a[0x80]; IPA.CONSTANT R5, a[0x84]; TEX.2D R0, R4, RZ, 0x8, 0xf\n"
                                    "FMUL R0, R0, c[0x1][0x0]; FMUL R1, R1, c[0x4][0x20]; EXIT";

static void check(HvStatus status) {
    if (status != HV_STATUS_OK) {
        fprintf(stderr, "error %d: %s\n", (int)status, hv_last_error());
        exit(EXIT_FAILURE);
    }
}

// The guest's constant buffers: the compiler's literals in c[1], and texture handles in c[2].
static bool read_constant(void *user, HvConstantAddress address, uint32_t *word) {
    (void)user;
    *word = address.slot == 1 ? 0x3f000000 : 0x00200007;
    return address.slot == 1 || address.slot == 2;
}

// This emulator has a set for each kind of resource, and a fixed range in it for each stage.
static HvBindingPoint number(void *user, HvStage stage, HvDescriptorKind kind, const HvResource *resource) {
    uint32_t *counts = user;
    (void)kind;
    if (resource->kind == HV_RESOURCE_KIND_CONSTANT_BUFFER) {
        return (HvBindingPoint){.set = 0, .binding = stage * 18u + resource->slot};
    }
    return (HvBindingPoint){.set = 1, .binding = stage * 64u + counts[stage]++};
}

// A game brings machine code. This has only text, so it assembles that first.
static HvProgram *parse(HvCompiler *compiler, HvStage stage, const char *source) {
    HvBytes code;
    check(hv_assemble(source, &code));
    HvEnvironment environment = {.code = code.data, .code_size = code.size, .read_constant = read_constant};
    check(hv_conventions(HV_GUEST_DRIVER_NVN, stage, &environment.conventions));
    HvProgram *program;
    check(hv_parse(compiler, stage, &environment, &program));
    hv_bytes_free(code);
    return program;
}

static void show(const HvModule *module, const char *path) {
    printf("%s\n", path);
    for (size_t index = 0; index < module->descriptor_count; index++) {
        const HvDescriptor *descriptor = &module->descriptors[index];
        const HvResource *resource = &descriptor->resource;
        printf("  set %u, binding %u: ", descriptor->point.set, descriptor->point.binding);
        if (resource->kind == HV_RESOURCE_KIND_CONSTANT_BUFFER) {
            printf("c[%u], %u bytes\n", resource->slot, resource->bytes);
        } else {
            printf("texture %#x\n", hv_handle_resolve(&resource->handle, 0, read_constant, NULL));
        }
    }
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(module->spirv, 4, module->word_count, file) != module->word_count || fclose(file)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    // Start from Vulkan 1.1 with nothing optional, and say what the device has enabled.
    HvProfile *profile;
    check(hv_profile_create("minimal", &profile));
    check(hv_profile_set(profile, "traits.spirv", 0x10500));
    check(hv_profile_set(profile, "traits.demote", true));
    check(hv_profile_set(profile, "traits.limits.storage_alignment", 16));

    // Parse once for each guest program.
    HvCompiler *compiler;
    check(hv_compiler_create(&compiler));
    HvProgram *vertex = parse(compiler, HV_STAGE_VERTEX, VERTEX);
    HvProgram *fragment = parse(compiler, HV_STAGE_FRAGMENT, FRAGMENT);

    // For each texture that a program names, an emulator resolves the handle and reads the guest's descriptor.
    HvProgramInfo info;
    check(hv_program_info(fragment, &info));
    HvTextureFacts facts[8] = {0};
    size_t fact_count = 0;
    while (fact_count < info.texture_count && fact_count < 8) {
        facts[fact_count++] = (HvTextureFacts){.has_shape = true, .shape = HV_TEXTURE_TYPE_D2};
    }

    // Compile once for each state that the programs are drawn with.
    HvShaderState state = hv_shader_state_default();
    state.target_mask = 1;
    state.alpha_test = HV_COMPARE_OP_GREATER;
    uint32_t counts[HV_STAGE_COMPUTE + 1] = {0};
    const HvStageInput stages[] = {{.program = vertex}, {fragment, facts, fact_count}};
    const HvCompileInfo pipeline = {
        .stages = stages, .stage_count = 2, .state = &state, .profile = profile, .number = number, .user = counts};
    HvModules *modules;
    check(hv_compile(compiler, &pipeline, &modules));
    for (size_t index = 0; index < hv_modules_count(modules); index++) {
        HvModule module;
        check(hv_modules_get(modules, index, &module));
        show(&module, module.stage == HV_STAGE_VERTEX ? "vertex.spv" : "fragment.spv");
    }

    hv_modules_destroy(modules);
    hv_program_destroy(fragment);
    hv_program_destroy(vertex);
    hv_compiler_destroy(compiler);
    hv_profile_destroy(profile);
    return EXIT_SUCCESS;
}
