// What the example leaves out of recompiler.h, and each way to fail.

#include "expect.h"

static HvCompiler *compiler;
static HvProfile *profile;

static HvProgram *parse(HvStage stage, const char *source) {
    HvBytes code;
    SUCCEEDS(hv_assemble(source, &code));
    HvEnvironment environment = {.code = code.data, .code_size = code.size};
    SUCCEEDS(hv_conventions(HV_GUEST_DRIVER_NVN, stage, &environment.conventions));
    HvProgram *program;
    SUCCEEDS(hv_parse(compiler, stage, &environment, &program));
    hv_bytes_free(code);
    return program;
}

static HvStatus compile(const HvStageInput *stages, size_t count, const HvShaderState *state, HvModules **out) {
    const HvCompileInfo info = {stages, count, state, profile, .split_sets = true};
    return hv_compile(compiler, &info, out);
}

static bool read_code(void *user, uint32_t offset, uint64_t *word) {
    const HvBytes *code = user;
    return offset + 8 <= code->size && memcpy(word, code->data + offset, 8);
}

static uint32_t literal;

static bool read_literal(void *user, HvConstantAddress address, uint32_t *word) {
    (void)user;
    *word = literal;
    return address.slot == 1;
}

static void programs_are_read_through_callbacks_and_checked_again(void) {
    HvBytes code, text, again;
    SUCCEEDS(hv_assemble("MOV R0, c[0x1][0x0]; STS [RZ], R0; EXIT", &code));
    HvEnvironment environment = {.read_code = read_code, .read_constant = read_literal, .user = &code};
    SUCCEEDS(hv_conventions(HV_GUEST_DRIVER_DEKO3D, HV_STAGE_COMPUTE, &environment.conventions));
    HvProgram *program;
    HvProgramInfo info;
    SUCCEEDS(hv_parse(compiler, HV_STAGE_COMPUTE, &environment, &program));
    SUCCEEDS(hv_program_info(program, &info));
    EXPECT(info.stage == HV_STAGE_COMPUTE && info.extent == 32 && info.instruction_count == 3 && !info.texture_count);
    EXPECT(!memcmp(info.code + 1, code.data + 8, 24) && hv_program_is_current(program, &environment));
    literal++;
    EXPECT(!hv_program_is_current(program, &environment));
    hv_program_destroy(program);

    SUCCEEDS(hv_disassemble(HV_STAGE_COMPUTE, code.data, code.size, 0, &text));
    SUCCEEDS(hv_assemble(text.data, &again));
    EXPECT(strlen(text.data) == text.size && again.size == code.size && !memcmp(again.data, code.data, code.size));
    again.size = 16;
    environment.user = &again;
    FAILS(hv_parse(compiler, HV_STAGE_COMPUTE, &environment, &program), UNTRANSLATABLE, "compute program at 0x10");
    EXPECT(!program);
    again.size = code.size;
    hv_bytes_free(again);
    hv_bytes_free(text);
    hv_bytes_free(code);
}

static void reflection_and_state_cross_whole(void) {
    HvProgram *first = parse(HV_STAGE_VERTEX_A, ".stage vertex; ALD.128 R0, a[0x90]; AST.128 a[0x70], R0; EXIT");
    HvProgram *second = parse(HV_STAGE_VERTEX, ".stage vertex; MOV R0, c[0x0][0x110]; MOV R1, c[0x0][0x114]\n"
                                               "STG.E [R0], R0; AST a[0x80], R0; EXIT");
    HvProgram *fragment = parse(HV_STAGE_FRAGMENT, ".stage fragment; .color_mask 0xf; TEX.2D.LZ R0, R4, RZ, 0xa, 0xf; EXIT");
    HvProgram *both;
    SUCCEEDS(hv_program_combine(first, second, &both));
    HvTextureFacts facts = {.has_shape = true, .shape = HV_TEXTURE_TYPE_D2, .components = HV_COMPONENT_TYPE_UINT};
    const HvStageInput stages[] = {{both}, {fragment, &facts, 1}};
    HvShaderState state = hv_shader_state_default();
    state.feedback[0] = (HvFeedbackBuffer){.stride = 8, .word_count = 2, .words = {0x1c, 0x1d}};
    state.feedback_count = 1;

    HvModules *modules;
    HvModule module;
    SUCCEEDS(compile(stages, 2, &state, &modules));
    SUCCEEDS(hv_modules_get(modules, 0, &module));
    EXPECT(module.spirv[0] == 0x07230203 && module.uses & HV_USES_STORES && module.inputs[0] >> (0x90 / 4) == 0xf);
    const HvResource *storage = &module.descriptors[module.descriptor_count - 1].resource;
    EXPECT(storage->kind == HV_RESOURCE_KIND_STORAGE_BUFFER && storage->address.offset == 0x110 && storage->written);
    SUCCEEDS(hv_modules_get(modules, 1, &module));
    const HvDescriptor *texture = module.descriptors;
    EXPECT(texture->point.set == 1 && texture->kind == HV_DESCRIPTOR_KIND_COMBINED_IMAGE_SAMPLER);
    EXPECT(texture->resource.view.components == HV_COMPONENT_TYPE_UINT && module.color_components == 0xf);
    EXPECT(texture->resource.handle.terms[0].word.offset == 0x28 && !texture->resource.handle.terms[1].mask);
    FAILS(hv_modules_get(modules, 2, &module), BAD_ARGUMENT, "no module 2");
    hv_modules_destroy(modules);

    SUCCEEDS(hv_profile_set(profile, "traits.transform_feedback", false));
    FAILS(compile(stages, 2, &state, &modules), UNSUPPORTED, "graphics context");
    state.feedback[0].word_count = 129;
    FAILS(compile(stages, 2, &state, &modules), BAD_ARGUMENT, "word_count");
    state.feedback_count = 0;
    state.attributes[31] = 200;
    FAILS(compile(stages, 2, &state, &modules), BAD_ARGUMENT, "200 is no HvAttributeType");
    facts.format = 40;
    FAILS(compile(stages, 2, &state, &modules), BAD_ARGUMENT, "40 is no HvImageFormat");
    HvProgram *wrong;
    FAILS(hv_program_combine(second, first, &wrong), UNTRANSLATABLE, "VertexA");
    hv_program_destroy(first);
    hv_program_destroy(second);
    hv_program_destroy(both);
    hv_program_destroy(fragment);
}

static void profiles_are_set_by_name(void) {
    HvBytes json;
    SUCCEEDS(hv_profile_set(profile, "traits.spirv", 0x10400));
    SUCCEEDS(hv_profile_set(profile, "traits.subgroup.stages", 0x30));
    SUCCEEDS(hv_profile_set(profile, "traits.limits.samplers", 77));
    SUCCEEDS(hv_profile_set(profile, "quirks.wrong_float16", true));
    FAILS(hv_profile_set(profile, "traits.spirv", 0x10200), BAD_ARGUMENT, "1.2");
    FAILS(hv_profile_set(profile, "traits.limits", 1), BAD_ARGUMENT, "no field");
    FAILS(hv_profile_set(profile, "traits.limits.storage_alignment", 3), BAD_ARGUMENT, "power of two");
    SUCCEEDS(hv_profile_describe(profile, &json));
    EXPECT(strstr(json.data, "\"spirv\": \"1.4\"") && strstr(json.data, "\"stages\": \"FRAGMENT | COMPUTE\""));
    EXPECT(strstr(json.data, "\"samplers\": 77") && strstr(json.data, "\"wrong_float16\": true"));
    hv_bytes_free(json);
}

static void wrong_arguments_are_refused(void) {
    const HvShaderState state = hv_shader_state_default();
    const HvStageInput empty = {0};
    const HvEnvironment nothing = {0}, dangling = {.code_size = 8};
    HvProgram *program;
    HvProfile *other;
    HvModules *modules;
    HvBytes bytes;
    FAILS(hv_compiler_create(NULL), BAD_ARGUMENT, "`out` is null");
    FAILS(hv_parse(NULL, HV_STAGE_VERTEX, &nothing, &program), BAD_ARGUMENT, "`compiler` is null");
    FAILS(hv_parse(compiler, 7, &nothing, &program), BAD_ARGUMENT, "7 is no HvStage");
    FAILS(hv_parse(compiler, HV_STAGE_VERTEX, &dangling, &program), BAD_ARGUMENT, "`code` is null");
    FAILS(hv_parse(compiler, HV_STAGE_VERTEX, &nothing, &program), UNTRANSLATABLE, "truncated");
    FAILS(compile(NULL, 1, &state, &modules), BAD_ARGUMENT, "`stages` is null");
    FAILS(compile(&empty, 1, &state, &modules), BAD_ARGUMENT, "`program` is null");
    FAILS(hv_profile_create("voodoo", &other), BAD_ARGUMENT, "moltenvk");
    FAILS(hv_profile_create("\xff", &other), BAD_ARGUMENT, "not UTF-8");
    FAILS(hv_assemble("NOP\nJUMP", &bytes), BAD_ARGUMENT, "JUMP");
    EXPECT(!hv_modules_count(NULL) && !hv_program_is_current(NULL, NULL) && !hv_handle_resolve(NULL, 0, NULL, NULL));
    hv_program_destroy(NULL);
    hv_bytes_free((HvBytes){0});
}

int main(void) {
    EXPECT(!strcmp(hv_version(), HV_VERSION) && !*hv_last_error());
    SUCCEEDS(hv_compiler_create(&compiler));
    SUCCEEDS(hv_profile_create("NVIDIA", &profile));
    programs_are_read_through_callbacks_and_checked_again();
    reflection_and_state_cross_whole();
    profiles_are_set_by_name();
    wrong_arguments_are_refused();
    hv_profile_destroy(profile);
    hv_compiler_destroy(compiler);
    return EXIT_SUCCESS;
}
