//! Resolution scaling: the program sees the guest's pixels and texels, and no scale makes a new module.

use heaviside::ash::vk;
use heaviside::recompiler::{Launch, Stage};

use crate::kit::images::{OWN_PIXEL, Shape, grid, showing};
use crate::kit::{Rig, Setup, painting, vertex};

const FETCH: &str = "TLD.2D.LZ R0, R4, RZ, 0x8, 0x1";

/// Texture and image instructions with the operand 0x8, 0xa, 0xc and so on use textures 1, 2, 3 and so on.
fn scaled_rig(setup: Setup) -> Rig {
    let mut rig = Rig::new(setup);
    rig.context.shader_state_mut().resolution_scaling = true;
    let handles: Vec<u32> = [0; 8].into_iter().chain((1..=64).flat_map(|index| [index, 0])).collect();
    [Stage::Vertex, Stage::Fragment, Stage::Compute].into_iter().for_each(|stage| rig.bind_words(stage, 2, &handles));
    rig.bind(&vertex(0));
    rig
}

fn set_scales(rig: &mut Rig, target: f32, texture: f32) {
    let constants = rig.context.push_constants_mut();
    (constants.target_scale, constants.texture_scale) = (target, texture);
}

fn show(rig: &mut Rig, body: &str) {
    rig.bind(&painting(&format!("{body} {}", showing())));
}

fn reds(rig: &mut Rig) -> Vec<u32> {
    rig.picture(3).iter().map(|pixel| pixel[0].into()).collect()
}

fn label(x: u32, y: u32, _: u32) -> u32 {
    (1 + x + y * 33) % 251
}

/// The guest pixel whose middle is nearest to a host pixel's.
fn guest(host: u32, scale: f32) -> u32 {
    ((host as f32 + 0.5) / scale) as u32
}

#[test]
fn fragments_count_guest_pixels_at_any_scale_with_one_module() {
    let mut rig = scaled_rig(Setup::default());
    show(&mut rig, &format!("{OWN_PIXEL} MOV R0, R4; MOV R1, R5"));
    for scale in [1.0, 2.0, 3.0, 4.0, 0.5] {
        set_scales(&mut rig, scale, 1.0);
        assert_eq!(rig.picture(3), grid(Rig::SIDE, |x, y| [guest(x, scale) as u8, guest(y, scale) as u8, 0, 0]));
    }
    assert_eq!(rig.done().modules_translated, 2);
}

#[test]
fn a_fetch_or_a_load_of_the_own_pixel_keeps_every_host_texel() {
    for (setup, read) in
        [(Setup::default(), FETCH), (Setup::minimal(), FETCH), (Setup::default(), "SULD.P.2D R0, [R4], 0x8, 0x1")]
    {
        let mut rig = scaled_rig(setup);
        show(&mut rig, &format!("{OWN_PIXEL} {read}"));
        // The image has the 36 texels that a whole number of guest texels takes at each scale.
        let words = rig.words(Shape::square(36), label);
        for scale in [2.0, 3.0, 1.5, 0.5] {
            set_scales(&mut rig, scale, scale);
            rig.set_texture(1, &words, true);
            assert_eq!(reds(&mut rig), grid(Rig::SIDE, |x, y| label(x, y, 0)), "{read} at {scale}");
        }
        set_scales(&mut rig, 2.0, 2.0);
        rig.set_texture(1, &words, false);
        assert_eq!(reds(&mut rig), grid(Rig::SIDE, |x, y| label(x / 2, y / 2, 0)));
    }
}

#[test]
fn a_fetch_keeps_its_layer_and_level_and_reads_zero_outside() {
    for setup in [Setup::default(), Setup::minimal()] {
        let mut rig = scaled_rig(setup);
        set_scales(&mut rig, 1.0, 2.0);
        // The guest's levels have 5, 2 and 1 texels, and the host's 10, 5 and 2.
        let words =
            rig.words(Shape { side: 10, levels: 3, layers: 2 }, |x, y, depth| 1 + x / 2 + y / 2 * 5 + depth * 50);
        rig.set_texture(1, &words, true);
        let place = "MOV R8, 1; IADD R9, R4, -1; MOV R10, R5; MOV R6, c[0x3][0x0]";
        show(&mut rig, &format!("{OWN_PIXEL} {place}; TLD.ARRAY_2D.LL R0, R8, R6, 0x8, 0x1"));
        for (level, side) in [(0, 5), (1, 2), (2, 1), (3, 0)] {
            rig.bind_words(Stage::Fragment, 3, &[level]);
            let texel = |x: u32, y| if (1..=side).contains(&x) && y < side { x + y * 5 + (level + 1) * 50 } else { 0 };
            assert_eq!(reds(&mut rig), grid(Rig::SIDE, texel), "level {level}");
        }
    }
}

#[test]
fn sizes_are_the_guests_at_every_level() {
    let mut rig = scaled_rig(Setup::default());
    show(&mut rig, "MOV R4, c[0x3][0x0]; TXQ.DIMENSION R0, R4, 0x8, 0x7");
    for (side, scale) in [(7, 1.0), (7, 2.0), (7, 3.0), (7, 1.5), (12, 0.5), (12, 0.75)] {
        set_scales(&mut rig, 1.0, scale);
        let words = rig.words(Shape { side: (side as f32 * scale) as u32, levels: 3, layers: 2 }, label);
        rig.set_texture(1, &words, true);
        for level in 0..3 {
            rig.bind_words(Stage::Fragment, 3, &[level]);
            assert_eq!(rig.pixel(), [side >> level, side >> level, 2, 0], "{side} at {scale}");
        }
    }
}

#[test]
fn a_rectangle_texture_counts_guest_texels() {
    let mut rig = scaled_rig(Setup::default());
    set_scales(&mut rig, 2.0, 2.0);
    let words = rig.words(Shape::square(Rig::SIDE), label);
    rig.set_texture(1, &words, true).unnormalized = true;
    show(&mut rig, "IPA.PASS R4, a[0x70]; IPA.PASS R5, a[0x74]; TEX.2D.LZ R0, R4, RZ, 0x8, 0x1");
    assert_eq!(reds(&mut rig), grid(Rig::SIDE, |x, y| label(x, y, 0)));
}

#[test]
fn each_element_of_an_array_and_each_stage_has_its_own_bit() {
    for setup in [Setup::default(), Setup::narrowed("radv")] {
        let mut rig = scaled_rig(setup);
        set_scales(&mut rig, 1.0, 2.0);
        let (words, is_scaled) = (rig.words(Shape::square(8), label), |index: u32| index.is_multiple_of(3));
        (1..=64).for_each(|index| _ = rig.set_texture(index, &words, is_scaled(index)));
        let passed = "MOV R4, RZ; TXQ.DIMENSION R0, R4, 0xc, 0x1; AST a[0x80], R0; EXIT";
        rig.bind(&format!("{} {passed}", crate::kit::console::FULL_SCREEN));
        // The first texture puts the array's 32 elements across two words.
        let element =
            "LOP.AND R4, R4, 31; SHL R4, R4, 3; LDC R4, c[0x2][R4+0x28]; MOV R5, RZ; TXQ.B.DIMENSION R0, R4, 0x1";
        show(&mut rig, &format!("TXQ.DIMENSION R1, R3, 0x8, 0x1; {OWN_PIXEL} {element}; IPA.CONSTANT R2, a[0x80]"));
        assert_eq!(rig.picture(3), grid(Rig::SIDE, |x, _| [if is_scaled(x + 2) { 4 } else { 8 }, 8, 4, 0]));
    }
}

#[test]
fn a_thread_writes_all_of_a_scaled_texel() {
    for (setup, scale) in [(Setup::default(), 3.0), (Setup::minimal(), 2.0), (Setup::default(), 1.5)] {
        let mut rig = scaled_rig(setup);
        set_scales(&mut rig, 1.0, scale);
        // The last threads lie outside.
        let side = (4.0 * scale) as u32;
        let [written, plain, added] = [side, 4, side].map(|side| rig.words(Shape::square(side), |_, _, _| 100));
        [(1, &written, true), (2, &plain, false), (3, &added, true)].into_iter().for_each(|(index, words, scaled)| {
            rig.set_texture(index, words, scaled);
        });
        rig.bind(
            "S2R R4, SR_TID.X; S2R R5, SR_TID.Y; ISCADD R0, R5, R4, 3
            SUST.P.2D [R4], R0, 0x8, 0x1; SUST.P.2D [R4], R0, 0xa, 0x1; SURED.P.2D.ADD [R4], R0, 0xc; EXIT",
        );
        rig.launch(Launch { local_size: [5, 5, 1], ..Launch::default() });
        let thread = |host: u32| (0..4).rfind(|&guest| (guest as f32 * scale) as u32 <= host).unwrap();
        assert_eq!(rig.read_words(&written), grid(side, |x, y| thread(x) + thread(y) * 8));
        assert_eq!(rig.read_words(&plain), grid(4, |x, y| x + y * 8));
        assert_eq!(rig.read_words(&added), grid(side, |x, y| 100 + thread(x) + thread(y) * 8));
    }
}

#[test]
fn fragments_change_each_host_texel_once_whether_their_target_is_scaled_or_not() {
    for (target_scale, side) in [(2.0, Rig::SIDE), (1.0, Rig::SIDE * 2)] {
        let mut rig = scaled_rig(Setup::default());
        set_scales(&mut rig, target_scale, 2.0);
        let words = rig.words(Shape::square(side), label);
        rig.set_texture(1, &words, true);
        rig.bind(&painting(&format!("{OWN_PIXEL} MOV R0, 1; SURED.P.2D.ADD [R4], R0, 0x8")));
        rig.picture(3);
        assert_eq!(rig.read_words(&words), grid(side, |x, y| label(x, y, 0) + 1));
    }
}

#[test]
fn points_grow_with_the_target() {
    let mut rig = scaled_rig(Setup::default());
    rig.context.fixed_state_mut().assembly.topology = vk::PrimitiveTopology::POINT_LIST;
    rig.bind_both(".stage vertex; MOV32I R0, 4.0; AST a[0x6c], R0; EXIT", &painting("MOV32I R0, 1.0"));
    rig.context.push_constants_mut().point_size = 2.0;
    for (fixed, scale, side) in [(false, 1.0, 4), (false, 3.0, 12), (true, 1.0, 2), (true, 3.0, 6)] {
        rig.context.shader_state_mut().fixed_point_size = fixed;
        set_scales(&mut rig, scale, 1.0);
        assert_eq!(reds(&mut rig).iter().filter(|&&red| red != 0).count(), side * side);
    }
}
