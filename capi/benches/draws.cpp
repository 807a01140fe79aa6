// The scene and the figures of benches/draws.rs, through the C interface.
// Each figure is the median of its rounds, and includes the call that makes the change.

#include "../tests/rig.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace {

constexpr int ROUNDS = 301, DRAWS_PER_ROUND = 1000, PROGRAMS = 16;

// About 300 instructions that read 256 bytes of c[3] and 32 of c[4], and leave a value in R0.
std::string arithmetic(int seed) {
    std::string text;
    for (int step = 0; step < 100; step++) {
        char line[128];
        std::snprintf(line, sizeof line, "FFMA R0, R0, c[0x3][%d], R1; FADD R1, R0, c[0x4][%d]; FMUL32I R1, R1, %d.%d1\n",
                      step * 4 % 256, (step + seed) * 4 % 32, seed, step);
        text += line;
    }
    return text;
}

struct Scene : Rig {
    std::vector<HvGuestProgram> vertex, fragment;
    HvPacket packet;

    Scene(Host& host, const HvManagerOptions& options) : Rig(host, options) {
        const std::string samples =
            "IPA.CONSTANT R4, a[0x80]; MOV R5, R4; TEX.2D R0, R4, RZ, 0x8, 0x1; TEX.2D R1, R4, RZ, 0xa, 0x1\n";
        for (int seed = 0; seed < PROGRAMS; seed++) {
            const std::string body = "ALD R0, a[0x80]; ALD R1, a[0x90]\n" + arithmetic(seed) + "AST a[0x80], R0; EXIT";
            vertex.push_back(bind(HV_STAGE_VERTEX, FULL_SCREEN + body));
            fragment.push_back(bind(HV_STAGE_FRAGMENT, painting(samples + arithmetic(seed))));
        }
        console.textures[0] = host.texel({});
        const uint32_t words[64] = {};
        for (const HvStage stage : {HV_STAGE_VERTEX, HV_STAGE_FRAGMENT}) {
            for (const uint8_t slot : {2, 3, 4}) {
                check(hv_context_bind_constant_bytes(context.get(), stage, slot, words, sizeof words));
            }
        }
        std::fill_n(hv_context_edit_fixed_state(context.get())->vertex_input.attributes, 4,
                    HvVertexAttribute{VK_FORMAT_R32_SFLOAT});
    }

    void select(int vertex_index, int fragment_index) {
        check(hv_context_bind_program(context.get(), HV_STAGE_VERTEX, &vertex[vertex_index % PROGRAMS]));
        check(hv_context_bind_program(context.get(), HV_STAGE_FRAGMENT, &fragment[fragment_index % PROGRAMS]));
    }

    void prepare() {
        check(hv_context_prepare_draw(context.get(), &guest, true, &packet));
    }
};

// In nanoseconds.
double median_time(int rounds, const std::function<void(int)>& round) {
    std::vector<double> times;
    for (int number = 0; number < rounds; number++) {
        const auto start = std::chrono::steady_clock::now();
        round(number);
        times.push_back(std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <typename Change>
void time_draws(const char* name, Scene& scene, Change change) {
    const auto round = [&](int) {
        for (int draw = 0; draw < DRAWS_PER_ROUND; draw++) {
            change(draw);
            scene.prepare();
        }
        hv_context_retire(scene.context.get(), scene.packet.tick);
    };
    median_time(20, round);
    hv_manager_wait_idle(scene.manager.get());
    std::printf("%-48s%8.1f ns\n", name, median_time(ROUNDS, round) / DRAWS_PER_ROUND);
}

// From binding a new pair of programs, each of which has been drawn with, to having the packet.
double time_new_pipeline(Host& host, bool libraries) {
    HvManagerOptions options = Rig::options(host);
    options.libraries = libraries;
    Scene scene(host, options);
    median_time(PROGRAMS, [&](int index) { scene.select(index, index), scene.prepare(); });
    return median_time(4 * PROGRAMS, [&](int pair) { scene.select(pair, pair + 1 + pair / PROGRAMS), scene.prepare(); });
}

} // namespace

int main() {
    Host host;
    Scene scene(host, Rig::options(host));
    HvContext* context = scene.context.get();
    const uint32_t contents[2][64] = {{1}, {2}};
    scene.console.memory[0x9000'0000].resize(0x2'0000, std::byte{3});

    time_draws("nothing changes", scene, [](int) {});
    time_draws("256 bytes are bound", scene, [&](int draw) {
        check(hv_context_bind_constant_bytes(context, HV_STAGE_VERTEX, 3, contents[draw % 2], 256));
    });
    time_draws("64 KiB of guest memory are bound, 256 read", scene, [&](int draw) {
        check(hv_context_bind_constant_memory(context, HV_STAGE_VERTEX, 3, 0x9000'0000 + draw % 256 * 256, 0x1'0000));
    });
    time_draws("both programs switch, among 64 pipelines", scene,
               [&](int draw) { scene.select(draw, draw + draw / PROGRAMS % 4); });
    time_draws("the blend state switches", scene,
               [&](int) { hv_context_edit_fixed_state(context)->blend.targets[0].enable ^= true; });

    if (hv_manager_uses_libraries(scene.manager.get())) {
        const double linked = time_new_pipeline(host, true), whole = time_new_pipeline(host, false);
        std::printf("a new pipeline of known stages: %.1f us linked, %.1f us whole, ratio %.3f\n", linked / 1e3,
                    whole / 1e3, linked / whole);
    }
}
