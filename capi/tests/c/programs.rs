//! Builds the examples and the test programs as users would, with CMake and pkg-config, and runs them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CAPI: &str = env!("CARGO_MANIFEST_DIR");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const WARNINGS: &str = "-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers";

/// What a command that must succeed printed.
#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout
}

/// Builds a project, and gives its build folder, which is kept so that the next run is quick.
fn cmake(source: &str, name: &str, definitions: &[&str]) -> PathBuf {
    let build = Path::new(SCRATCH).join(name);
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(Path::new(CAPI).join(source)).arg("-B").arg(&build);
    output(configure.args(definitions.iter().map(|definition| format!("-D{definition}"))));
    output(Command::new("cmake").arg("--build").arg(&build).args(["--parallel", "2"]));
    build
}

/// Installs the libraries of a build, and then moves them, as a package manager may.
fn install(build: &Path) -> PathBuf {
    let [first, moved] = ["installed", "moved"].map(|name| build.join(name));
    fs::remove_dir_all(&moved).ok();
    output(Command::new("cmake").arg("--install").arg(build).arg("--prefix").arg(&first));
    fs::rename(first, &moved).unwrap();
    moved
}

fn valgrind(program: &Path) -> String {
    let mut command = Command::new("valgrind");
    command.args(["--quiet", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]);
    output(command.arg(program).current_dir(program.parent().unwrap()))
}

#[test]
fn the_recompiler_alone_serves_c() {
    let flags = format!("CMAKE_C_FLAGS={WARNINGS}");
    let build = cmake(
        "examples/recompiler",
        "recompiler",
        &["HEAVISIDE_CARGO_PROFILE=dev", "CMAKE_INSTALL_LIBDIR=lib", &flags],
    );
    let wanted = "vertex.spv\n  set 0, binding 21: c[3], 32 bytes\n\
        fragment.spv\n  set 0, binding 94: c[4], 48 bytes\n  set 1, binding 320: texture 0x200007\n";
    assert_eq!(valgrind(&build.join("recompiler")), wanted);
    for module in ["vertex.spv", "fragment.spv"] {
        output(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(build.join(module)));
    }

    let prefix = install(&build);
    let symbols = output(Command::new("nm").arg(prefix.join("lib/libheaviside_capi.so")));
    assert!(
        symbols.contains("hv_parse")
            && !["hv_context", "sqlite", "heaviside_vulkan"].iter().any(|it| symbols.contains(it))
    );
    assert!(!prefix.join("include/heaviside/heaviside.h").exists());

    let mut query = Command::new("pkg-config");
    let flags =
        output(query.args(["--cflags", "--libs", "heaviside"]).env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")));
    for source in ["benches/translate.c", "tests/recompiler.c"] {
        let mut compile = Command::new("cc");
        compile
            .arg(Path::new(CAPI).join(source))
            .arg("-std=c11")
            .args(WARNINGS.split(' '))
            .args(flags.split_whitespace());
        let program = build.join(Path::new(source).file_stem().unwrap()).with_extension("test");
        output(compile.arg(format!("-Wl,-rpath,{}/lib", prefix.display())).arg("-o").arg(program));
    }
    valgrind(&build.join("recompiler.test"));
    let sample = Path::new(CAPI).join("../samples/particles.frag.dksh");
    assert!(output(Command::new(build.join("translate.test")).arg(sample)).contains("words of SPIR-V"));
}

#[test]
fn the_graphics_context_serves_cpp() {
    // The workspace's own folder has the dependencies built already.
    let target = format!("HEAVISIDE_CARGO_TARGET_DIR={}", Path::new(SCRATCH).parent().unwrap().display());
    let prefix = install(&cmake(".", "library", &["HEAVISIDE_CARGO_PROFILE=dev", &target]));
    let flags = format!("CMAKE_CXX_FLAGS={WARNINGS} -fsanitize=address,undefined -fno-sanitize-recover=all");
    let build = cmake("tests", "graphics", &[&format!("CMAKE_PREFIX_PATH={}", prefix.display()), &flags]);

    let files = build.join("files");
    fs::remove_dir_all(&files).ok();
    // The layers print to the standard output, so any complaint of theirs fails a comparison.
    let run = |program: &str, argument: &str| {
        let mut command = Command::new(build.join(program));
        command
            .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
            .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
        command.env("LSAN_OPTIONS", format!("suppressions='{CAPI}/tests/driver-leaks.txt'"));
        // What a driver keeps for ever would count as leaked once it is unloaded.
        output(command.env("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING", "1").arg(files.join(argument)))
    };
    assert_eq!(run("example/emulator", "title.db"), "8 frames are right: 0 pipelines warmed, 2 made at a draw\n");
    assert_eq!(run("example/emulator", "title.db"), "8 frames are right: 2 pipelines warmed, 0 made at a draw\n");
    assert_eq!(run("graphics", "test"), "passed\n");
}
