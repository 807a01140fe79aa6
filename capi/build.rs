//! Names the shared library, so that what links to it does not record the path that it was built at.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos" | "ios") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libheaviside_capi.dylib")
        }
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libheaviside_capi.so"),
    }
    println!("cargo::rerun-if-changed=build.rs");
}
