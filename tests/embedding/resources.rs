//! Textures, images and storage, as the emulator's callbacks give them.

use heaviside::ash::{self, vk};
use heaviside::recompiler::{AddressRange, ComponentType, ImageFormat, Stage, TextureFacts, TextureType, Uses};
use heaviside::{BufferRange, Error, PoolSizes};

use crate::kit::console::View;
use crate::kit::host::Buffer;
use crate::kit::{Rig, Setup, bytes_of, painting, shade_bits, vertex};

const SAMPLE: &str = "TEX.2D.LZ R0, R2, RZ, 0x8, 0x1";

fn facts(shape: TextureType, components: ComponentType) -> TextureFacts {
    TextureFacts { shape: Some(shape), components, format: Some(ImageFormat::Rgba8), ..TextureFacts::default() }
}

/// Puts a texture of one red texel in the pool.
fn add_texture(rig: &mut Rig, index: u32, red: u8) -> vk::ImageView {
    let color = vk::ClearColorValue { uint32: [shade_bits(red), 0, 0, 0] };
    let view = rig.host.texel(vk::Format::R8G8B8A8_UNORM, color).unwrap().view;
    rig.console.textures.insert(index, (facts(TextureType::D2, ComponentType::Float), View::Image(view)));
    rig.context.textures_changed();
    view
}

/// NVN's table starts at `c[2][0x20]`, with two words for each handle.
fn bind_handles(rig: &mut Rig, stage: Stage, handles: &[u32]) {
    let words: Vec<_> = [0; 8].into_iter().chain(handles.iter().flat_map(|&handle| [handle, 0])).collect();
    rig.bind_words(stage, 2, &words);
}

fn add_storage(rig: &mut Rig, address: u64, words: &[u32], more_usage: vk::BufferUsageFlags) -> Buffer {
    let buffer = rig.host.buffer(&bytes_of(words), vk::BufferUsageFlags::STORAGE_BUFFER | more_usage).unwrap();
    rig.console.buffers.insert(address, BufferRange { buffer: buffer.raw, offset: 0, size: buffer.size as u64 });
    rig.context.storage_changed();
    buffer
}

/// NVN's first storage descriptor of the compute stage is at `c[0][0x310]`.
fn bind_storage(rig: &mut Rig, address: u64, size: u32) {
    let words: Vec<_> = [0; 0x310 / 4].into_iter().chain([address as u32, (address >> 32) as u32, size, 0]).collect();
    rig.bind_words(Stage::Compute, 0, &words);
}

#[test]
fn textures_follow_handles_and_the_pool() {
    for setup in Setup::every_path() {
        let mut rig = Rig::new(setup);
        rig.bind_both(&vertex(0), &painting(SAMPLE));
        for (index, red) in [(1, 10), (2, 20)] {
            add_texture(&mut rig, index, red);
        }
        for handle in [1, 2 | 7 << 20] {
            bind_handles(&mut rig, Stage::Fragment, &[handle]);
            rig.draw();
        }
        add_texture(&mut rig, 2, 30);
        rig.draw();
        assert_eq!(rig.finish(), [[10, 0, 0, 0], [20, 0, 0, 0], [30, 0, 0, 0]]);
        assert_eq!(rig.work_done(), [2, 2, 1]);
    }
}

#[test]
fn a_changed_texture_type_never_meets_a_stale_shader() {
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &painting(SAMPLE));
    bind_handles(&mut rig, Stage::Fragment, &[1]);
    add_texture(&mut rig, 1, 10);
    rig.draw();
    rig.done();

    rig.console.textures.get_mut(&1).unwrap().0.format = Some(ImageFormat::Rgba16f);
    rig.context.textures_changed();
    rig.draw();
    assert_eq!(rig.work_done(), [0, 0, 0]);

    let integers = rig.host.texel(vk::Format::R32_UINT, vk::ClearColorValue { uint32: [shade_bits(20); 4] }).unwrap();
    rig.console.textures.insert(1, (facts(TextureType::D2, ComponentType::Uint), View::Image(integers.view)));
    rig.context.textures_changed();
    rig.draw();
    assert_eq!(rig.work_done(), [0, 1, 1]);
    assert_eq!(rig.finish(), [[10, 0, 0, 0], [10, 0, 0, 0], [20, 0, 0, 0]]);
}

#[test]
fn a_missing_texture_reads_zero_or_says_what_is_needed() {
    let source = painting(&format!("{SAMPLE}; FADD R0, -R0, 1.0"));
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &source);
    assert_eq!(rig.pixel(), [255, 0, 0, 0]);

    let mut rig = Rig::new(Setup::minimal());
    rig.bind_both(&vertex(0), &source);
    assert!(matches!(rig.prepare(), Err(Error::Unsupported(what)) if what.contains("null descriptors")));
    rig.console.black = Some(add_texture(&mut rig, 9, 0));
    assert_eq!(rig.pixel(), [255, 0, 0, 0]);
}

#[test]
fn an_indexed_handle_binds_an_array() {
    let mut rig = Rig::new(Setup::default());
    let indexed =
        "MOV R4, c[0x3][0x0]; LOP.AND R4, R4, 3; SHL R4, R4, 3; LDC R4, c[0x2][R4+0x20]; TEX.B.2D.LZ R0, R2, R4, 0x1";
    rig.bind_both(&vertex(0), &painting(indexed));
    (1..=3).for_each(|index| _ = add_texture(&mut rig, index, 10 * index as u8));
    bind_handles(&mut rig, Stage::Fragment, &[0, 3, 1, 2]);
    for index in 0..4 {
        rig.bind_words(Stage::Fragment, 3, &[index]);
        rig.draw();
    }
    assert_eq!(rig.finish().iter().map(|pixel| pixel[0]).collect::<Vec<_>>(), [0, 30, 10, 20]);
}

#[test]
fn a_handle_from_an_input_indexes_the_pools() {
    let bindless = painting("IPA.CONSTANT R4, a[0x80]; F2I.U32.F32.TRUNC R4, R4; TEX.B.2D.LZ R0, R2, R4, 0x1");
    let mut rig = Rig::new(Setup::default());
    rig.bind_both(&vertex(0), &bindless);
    assert!(rig.prepare().unwrap_err().to_string().contains("texture_pools"));

    let mut rig = Rig::new(Setup::with(|options| options.pools = Some(PoolSizes { textures: 64, samplers: 4 })));
    rig.bind_both(&vertex(0), &bindless);
    add_texture(&mut rig, 5, 50);
    add_texture(&mut rig, 63, 60);
    for handle in [5.0f32, 63.0] {
        rig.bind_words(Stage::Vertex, 3, &[handle.to_bits()]);
        rig.draw();
    }
    add_texture(&mut rig, 63, 70);
    rig.draw();
    assert_eq!(rig.finish(), [[50, 0, 0, 0], [60, 0, 0, 0], [70, 0, 0, 0]]);
    // Two sets of constants and two of pools.
    assert_eq!(rig.context.counters().sets_changed, 4);

    add_texture(&mut rig, 0, 80);
    add_texture(&mut rig, 64, 90);
    // Past the textures, far past them, and past the samplers.
    for handle in [64, 0xf_ffff, 5 | 4 << 20] {
        rig.bind_words(Stage::Vertex, 3, &[(handle as f32).to_bits()]);
        rig.draw();
    }
    assert_eq!(rig.finish(), [[0; 4], [0; 4], [50, 0, 0, 0]]);
}

#[test]
fn a_scaled_texture_reports_its_guest_size() {
    let mut rig = Rig::new(Setup::default());
    let size = format!("TXQ.DIMENSION R0, R3, 0x8, 0x1; I2F.F32.S32 R0, R0; FMUL32I R0, R0, {}", crate::kit::shade(1));
    rig.bind_both(&vertex(0), &painting(&size));
    let (format, samples) = (vk::Format::R8G8B8A8_UNORM, vk::SampleCountFlags::TYPE_1);
    let view = rig.host.image(format, 8, samples, vk::ImageUsageFlags::SAMPLED).unwrap().view;
    rig.context.shader_state_mut().resolution_scaling = true;
    rig.context.push_constants_mut().texture_scale = 2.0;
    for view in [View::Image(view), View::ScaledImage(view)] {
        rig.console.textures.insert(0, (facts(TextureType::D2, ComponentType::Float), view));
        rig.context.textures_changed();
        rig.draw();
    }
    assert_eq!(rig.finish(), [[8, 0, 0, 0], [4, 0, 0, 0]]);
}

#[test]
fn a_texel_buffer_is_fetched_from() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let buffer = rig.host.buffer(&[0, 0, 0, 0, 1, 2, 3, 4], vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER).unwrap();
        let info = vk::BufferViewCreateInfo::default().buffer(buffer.raw).format(vk::Format::R8G8B8A8_UNORM).range(8);
        // SAFETY: the view covers the buffer.
        let view = unsafe { rig.host.raw().create_buffer_view(&info, None) }.unwrap();
        let view = View::Buffer(rig.host.own(view, ash::Device::destroy_buffer_view));
        rig.console.textures.insert(1, (facts(TextureType::Buffer, ComponentType::Float), view));
        bind_handles(&mut rig, Stage::Fragment, &[1]);
        rig.bind_both(&vertex(0), &painting("MOV R4, 1; TLD.1D.LZ R0, R4, RZ, 0x8, 0xf"));
        assert_eq!(rig.pixel(), [1, 2, 3, 4]);
    }
}

#[test]
fn a_dispatch_writes_an_image_that_a_draw_samples() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        add_texture(&mut rig, 1, 0);
        [Stage::Compute, Stage::Fragment].into_iter().for_each(|stage| bind_handles(&mut rig, stage, &[1]));
        rig.bind_words(Stage::Compute, 3, &[shade_bits(123)]);
        rig.bind("MOV R0, c[0x3][0x0]; MOV R1, RZ; MOV R2, RZ; MOV R3, RZ; MOV R4, RZ; MOV R5, RZ; SUST.P.2D [R4], R0, 0x8, 0xf; EXIT");
        rig.bind_both(&vertex(0), &painting(SAMPLE));
        rig.dispatch();
        assert_eq!(rig.pixel(), [123, 0, 0, 0]);
    }
}

#[test]
fn storage_is_bound_from_any_address() {
    let increment =
        "MOV R2, c[0x0][0x310]; MOV R3, c[0x0][0x314]; LDG.E R0, [R2]; IADD R0, R0, 1; STG.E [R2+0x4], R0; EXIT";
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let (address, mut words) = (0x12_0000_0000, [40; 72]);
        let buffer = add_storage(&mut rig, address, &words, Default::default());
        rig.bind(increment);
        // Aligned, not aligned, empty and unmapped.
        for (at, size) in [(address, 8), (address + 0x104, 8), (address + 0x10, 0), (0x100, 8)] {
            bind_storage(&mut rig, at, size);
            rig.dispatch();
        }
        (words[1], words[0x42]) = (41, 41);
        assert_eq!(rig.host.read(&buffer).unwrap(), bytes_of(&words));
        assert_eq!(rig.work_done(), [1, 1, 1]);
    }
}

/// Stores 7 at `c[3][0]` bytes from the first storage buffer's start, and copies what it loaded there before to the
/// second buffer.
const EXCHANGE: &str = "
    MOV R2, c[0x3][0x0]; IADD R2.CC, R2, c[0x0][0x310]; IADD.X R3, RZ, c[0x0][0x314]
    LDG.E R0, [R2]; MOV R1, 7; STG.E [R2], R1
    MOV R4, c[0x0][0x320]; MOV R5, c[0x0][0x324]; STG.E [R4], R0; EXIT";

#[test]
fn storage_out_of_range_reads_zero_and_drops_writes() {
    for setup in [Setup::default(), Setup::narrowed("mali"), Setup::minimal()] {
        let mut rig = Rig::new(setup);
        let mut words = [40; 256];
        let buffer = add_storage(&mut rig, 0x1000, &words, Default::default());
        let result = add_storage(&mut rig, 0x8000, &[9], Default::default());
        rig.bind(EXCHANGE);
        let mut exchange = |address: u32, size: u32, offset: i32| {
            let descriptors = [address, 0, size, 0, 0x8000, 0, 4, 0];
            rig.bind_words(Stage::Compute, 0, &[&[0; 0x310 / 4][..], &descriptors].concat());
            rig.bind_words(Stage::Compute, 3, &[offset.cast_unsigned()]);
            rig.dispatch();
            rig.read_buffer(&result)[0]
        };
        assert_eq!([12, 12].map(|offset| exchange(0x1100, 16, offset)), [40, 7]);
        assert_eq!([16, 0x200, i32::MAX - 3, -4, i32::MIN].map(|offset| exchange(0x1100, 16, offset)), [0; 5]);
        // What stands in for an unmapped or empty buffer must not remember a write.
        assert_eq!([0x100, 0x100].map(|address| exchange(address, 16, 0)), [0, 0]);
        assert_eq!(exchange(0x1000, 0, 0), 0);
        words[0x10c / 4] = 7;
        assert_eq!(rig.read_buffer(&buffer), words);
    }
}

#[test]
fn storage_may_be_given_to_the_end_of_its_buffer() {
    let mut rig = Rig::new(Setup::minimal());
    let buffer = add_storage(&mut rig, 0x1000, &[1, 2], Default::default());
    rig.console.buffers.insert(0x1000, BufferRange { buffer: buffer.raw, offset: 0, size: vk::WHOLE_SIZE });
    // An address in a constant buffer of the game's own has no size beside it.
    rig.bind_words(Stage::Compute, 3, &[0x1000, 0]);
    rig.bind("MOV R2, c[0x3][0x0]; MOV R3, c[0x3][0x4]; MOV R0, 5; STG.E [R2+0x4], R0; STG.E [R2+0x8], R0; EXIT");
    rig.dispatch();
    assert_eq!(rig.read_buffer(&buffer), [1, 5]);
}

#[test]
fn a_loaded_pointer_is_followed_through_the_address_table() {
    let mut rig = Rig::new(Setup::with(|options| options.address_table = true));
    add_storage(&mut rig, 0x1000, &[0x8004, 0x7], Default::default());
    bind_storage(&mut rig, 0x1000, 8);
    rig.bind("MOV R2, c[0x0][0x310]; MOV R3, c[0x0][0x314]; LDG.E.64 R4, [R2]; MOV R0, 99; STG.E [R4], R0; EXIT");
    rig.dispatch();

    let target = add_storage(&mut rig, 0x7_0000_8000, &[0, 0], vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    // SAFETY: the buffer was made to have an address.
    let host =
        unsafe { rig.host.raw().get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(target.raw)) };
    rig.console.address_table.push(AddressRange { guest: 0x7_0000_8000, bytes: 8, host, reserved: 0 });
    let packet = rig.context.prepare_dispatch(&mut rig.console, Default::default()).unwrap();
    assert!(packet.uses().contains(Uses::UNBOUNDED_WRITES));
    rig.dispatch();
    assert_eq!(rig.host.read(&target).unwrap(), bytes_of(&[0, 99]));
}
