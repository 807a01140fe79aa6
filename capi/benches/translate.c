// Times the first program of each DKSH file from machine code to SPIR-V and reflection, through the C interface.
// Each figure is the fastest of its rounds, for the profile "nvidia", and includes freeing the results.

#include "../tests/expect.h"

#include <time.h>

enum { ROUNDS = 50, MAX_WORDS = 1 << 18 };

typedef struct {
    const uint32_t *words;
    uint32_t bytes;
} Literals;

static bool read_literal(void *user, HvConstantAddress address, uint32_t *word) {
    const Literals *literals = user;
    const bool is_known = address.slot == 1 && address.offset + 4u <= literals->bytes;
    *word = is_known ? literals->words[address.offset / 4] : 0;
    return is_known;
}

static double microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec % 100000 * 1e6 + now.tv_nsec / 1e3;
}

static void time_file(const char *path, HvCompiler *compiler, const HvProfile *profile) {
    static uint32_t file[MAX_WORDS];
    FILE *stream = fopen(path, "rb");
    EXPECT(stream);
    const size_t size = fread(file, 1, sizeof file, stream);
    fclose(stream);
    EXPECT(size >= 24 && !memcmp(file, "DKSH", 4) && file[2] + (size_t)file[3] <= size && file[4] + (size_t)64 <= size);
    const uint32_t *entry = file + file[4] / 4, *code = file + file[2] / 4;
    EXPECT(entry[0] < 6 && entry[1] < file[3] && entry[3] + (size_t)entry[4] <= file[3]);

    const HvStage stage = (HvStage[]){HV_STAGE_VERTEX,       HV_STAGE_FRAGMENT,  HV_STAGE_GEOMETRY,
                                      HV_STAGE_TESS_CONTROL, HV_STAGE_TESS_EVAL, HV_STAGE_COMPUTE}[entry[0]];
    Literals literals = {code + entry[3] / 4, entry[4]};
    HvEnvironment environment = {code + entry[1] / 4, file[3] - entry[1], NULL, read_literal, &literals};
    SUCCEEDS(hv_conventions(HV_GUEST_DRIVER_DEKO3D, stage, &environment.conventions));
    HvShaderState state = hv_shader_state_default();
    if (stage == HV_STAGE_COMPUTE) {
        state.launch = (HvLaunch){{entry[6], entry[7], entry[8]}, entry[9], entry[10]};
    }

    double fastest = 1e9;
    HvProgramInfo info;
    HvModule module;
    for (int round = 0; round < ROUNDS; round++) {
        const double start = microseconds();
        HvProgram *program;
        HvModules *modules;
        SUCCEEDS(hv_parse(compiler, stage, &environment, &program));
        SUCCEEDS(hv_program_info(program, &info));
        SUCCEEDS(hv_compile(compiler, &(HvCompileInfo){&(HvStageInput){program}, 1, &state, profile}, &modules));
        SUCCEEDS(hv_modules_get(modules, 0, &module));
        hv_modules_destroy(modules);
        hv_program_destroy(program);
        const double time = microseconds() - start;
        fastest = time < fastest ? time : fastest;
    }
    printf("%8.1f us, %5zu instructions, %6zu words of SPIR-V: %s\n", fastest, info.instruction_count, module.word_count, path);
}

int main(int count, char **paths) {
    HvCompiler *compiler;
    HvProfile *profile;
    SUCCEEDS(hv_compiler_create(&compiler));
    SUCCEEDS(hv_profile_create("nvidia", &profile));
    for (int index = 1; index < count; index++) {
        time_file(paths[index], compiler, profile);
    }
    hv_profile_destroy(profile);
    hv_compiler_destroy(compiler);
    return EXIT_SUCCESS;
}
