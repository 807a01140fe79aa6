//! A very small emulator. One thread plays the guest's GPU and prepares draws; another records and submits them.
//!
//! Run it with `cargo run --example emulator`. It draws a few frames, and checks each picture.

mod canvas;
#[allow(dead_code, reason = "the tests use the rest")]
mod console;
mod host;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use heaviside::ash::vk;
use heaviside::recompiler::{Stage, TextureFacts, TextureType};
use heaviside::vulkan::device::DeviceOptions;
use heaviside::{ConstantBuffer, GraphicsContext, Options, Packet, Recorder, ShaderManager};

use canvas::{Canvas, Failure, Pixel};
use console::{Console, FULL_SCREEN, View};
use host::Host;

const FRAMES: u8 = 8;
const VERTEX_ADDRESS: u64 = 0x1_0030;
const FRAGMENT_ADDRESS: u64 = 0x2_0030;
const TINT_ADDRESS: u64 = 0x8_0000;
const TEXTURE: u32 = 5;

/// Red comes from a constant buffer, green from a texture, and blue from the code.
fn fragment_program(blue: u8) -> String {
    let blue = f32::from(blue) / 255.0;
    format!(
        ".stage fragment; .color_mask 0xf
        MOV32I R4, 0.5;  MOV32I R5, 0.5
        TEX.2D.LZ R1, R4, RZ, 0x8, 0x2
        MOV R0, c[0x3][0x0];  MOV32I R2, {blue:?};  MOV32I R3, 1.0
        EXIT"
    )
}

/// One submission, and the colour that it should give.
struct Frame {
    packet: Packet,
    expected: Pixel,
}

fn main() -> Result<(), Failure> {
    // An emulator that has a device already hands it over with `Device::new`.
    let host = Host::new(&DeviceOptions::default())?;
    let canvas = Canvas::new(&host, 16, vk::Format::D16_UNORM, vk::SampleCountFlags::TYPE_1, true)?;
    let options = Options { render_pass: canvas.render_pass_source(), ..Options::default() };
    // SAFETY: the render pass belongs to the host, which outlives the manager.
    let manager = unsafe { ShaderManager::new(host.device(), options) }?;
    let mut context = GraphicsContext::new(&manager)?;
    context.fixed_state_mut().targets = canvas.targets;

    let mut console = Console::default();
    let green = host.texel(vk::Format::R8G8B8A8_UNORM, vk::ClearColorValue { float32: [0.0, 0.6, 0.0, 1.0] })?;
    let facts = TextureFacts { shape: Some(TextureType::D2), ..TextureFacts::default() };
    console.textures.insert(TEXTURE, (facts, View::Image(green.view)));

    let (frames, to_record) = sync_channel(2);
    let (recorder, completed) = (context.recorder(), AtomicU64::new(0));
    std::thread::scope(|scope| {
        let recording = scope.spawn(|| record(&host, &canvas, recorder, to_record, &completed));
        play(&mut context, &mut console, frames, &completed)?;
        recording.join().map_err(|_| "the recording thread panicked")?
    })?;

    println!("{FRAMES} frames are right on {}\n{:#?}", host.device().properties().name, manager.counters());
    Ok(())
}

/// The guest's GPU: each of its register writes becomes one call.
fn play(
    context: &mut GraphicsContext,
    console: &mut Console,
    frames: SyncSender<Frame>,
    completed: &AtomicU64,
) -> heaviside::Result<()> {
    let mut blue = 40;
    for (address, source) in
        [(VERTEX_ADDRESS, format!("{FULL_SCREEN} EXIT")), (FRAGMENT_ADDRESS, fragment_program(blue))]
    {
        let (stage, program) = console.load(address, &source);
        context.bind_program(stage, Some(program));
    }
    // NVN keeps the handle of texture 0 at c[2][0x20].
    let handles = [&[0; 0x20][..], &TEXTURE.to_le_bytes()].concat();
    context.bind_constant_buffer(Stage::Fragment, 2, ConstantBuffer::Bytes(&handles))?;

    for frame in 1..=FRAMES {
        context.retire(completed.load(Ordering::Acquire));
        context.set_tick(frame.into());

        let red = frame * 30;
        console.memory.insert(TINT_ADDRESS, (f32::from(red) / 255.0).to_le_bytes().to_vec());
        context.bind_constant_buffer(Stage::Fragment, 3, ConstantBuffer::Memory { address: TINT_ADDRESS, size: 4 })?;

        if frame == FRAMES / 2 {
            // The game loads another program over the old one.
            blue = 200;
            console.load(FRAGMENT_ADDRESS, &fragment_program(blue));
            context.memory_written(FRAGMENT_ADDRESS, console.memory[&FRAGMENT_ADDRESS].len() as u64);
        }

        let packet = context.prepare_draw(console)?;
        if frames.send(Frame { packet, expected: [red, 153, blue, 255] }).is_err() {
            break;
        }
    }
    Ok(())
}

/// The recording thread. It knows nothing of the guest.
fn record(
    host: &Host,
    canvas: &Canvas,
    mut recorder: Recorder,
    frames: Receiver<Frame>,
    completed: &AtomicU64,
) -> Result<(), Failure> {
    for Frame { packet, expected } in frames {
        // SAFETY: the packet's tick is only retired once `paint` has waited for its submission.
        let picture = canvas.paint(host, |commands| unsafe {
            recorder.record(commands, &packet)?;
            host.raw().cmd_draw(commands, 3, 1, 0, 0);
            Ok(())
        })?;
        completed.store(packet.tick(), Ordering::Release);
        if let Some(wrong) = picture.iter().find(|pixel| **pixel != expected) {
            return Err(format!("frame {} has {wrong:?} for {expected:?}", packet.tick()).into());
        }
    }
    Ok(())
}
