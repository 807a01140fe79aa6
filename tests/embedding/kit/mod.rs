//! What the tests and the benchmarks share. It is built on the example emulator.

#![allow(dead_code, reason = "each test binary and benchmark uses a part")]

#[path = "../../../examples/emulator/canvas.rs"]
pub mod canvas;
#[path = "../../../examples/emulator/console.rs"]
pub mod console;
pub mod draws;
pub mod faulty_driver;
pub mod feedback;
#[path = "../../../examples/emulator/host.rs"]
pub mod host;
pub mod images;
pub mod soak;

use std::sync::{Arc, Once};

use heaviside::ash::vk;
use heaviside::recompiler::{Launch, Profile, Stage};
use heaviside::vulkan::device::{Description, DeviceOptions};
use heaviside::{
    ConstantBuffer, Counters, Device, GraphicsContext, GuestProgram, Options, Packet, Recorder, ShaderManager,
};
pub use heaviside_testkit::heap;

use canvas::{Canvas, Pixel};
use console::{Console, FULL_SCREEN};
use host::Host;

/// A vertex program that hands `c[3][0]` on as generic 0, and `mark` as generic 1.
pub fn vertex(mark: u8) -> String {
    format!("{FULL_SCREEN} MOV R0, c[0x3][0x0]; AST a[0x80], R0; MOV32I R1, {}; AST a[0x90], R1; EXIT", shade(mark))
}

/// A fragment program that gives (generic 0, `c[3][0]`, `mark`, generic 1).
pub fn fragment(mark: u8) -> String {
    let mark = shade(mark);
    painting(&format!("IPA.CONSTANT R0, a[0x80]; MOV R1, c[0x3][0x0]; MOV32I R2, {mark}; IPA.CONSTANT R3, a[0x90]"))
}

/// A fragment program whose colour is what `body` leaves in R0 to R3, which start as 0.
pub fn painting(body: &str) -> String {
    format!(".stage fragment; .color_mask 0xf; MOV R0, RZ; MOV R1, RZ; MOV R2, RZ; MOV R3, RZ\n{body}\nEXIT")
}

/// The float that becomes `level` in the canvas, as the assembler reads it.
pub fn shade(level: u8) -> String {
    format!("{:#x}", shade_bits(level))
}

pub fn shade_bits(level: u8) -> u32 {
    (f32::from(level) / 255.0).to_bits()
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

/// What a rig is made with.
#[derive(Clone)]
pub struct Setup {
    /// The built-in profile to narrow the device to.
    pub profile: Option<&'static str>,
    /// A change to that profile.
    pub adjust: fn(&mut Profile),
    pub render_pass: bool,
    pub validate: bool,
    pub depth_stencil: vk::Format,
    pub samples: vk::SampleCountFlags,
    /// There are no workers by default, so that a test decides when jobs run.
    pub options: Options,
}

impl Default for Setup {
    fn default() -> Self {
        let options = Options { worker_threads: 0, ..Options::default() };
        Self {
            profile: None,
            adjust: |_| {},
            render_pass: false,
            validate: true,
            depth_stencil: vk::Format::D16_UNORM,
            samples: vk::SampleCountFlags::TYPE_1,
            options,
        }
    }
}

impl Setup {
    pub fn with(change: impl FnOnce(&mut Options)) -> Self {
        let mut setup = Self::default();
        change(&mut setup.options);
        setup
    }

    /// Vulkan 1.1 with nothing optional.
    pub fn minimal() -> Self {
        Self::narrowed("minimal")
    }

    pub fn narrowed(profile: &'static str) -> Self {
        Self { profile: Some(profile), render_pass: true, ..Self::default() }
    }

    /// With dynamic rendering, the layers drop the formats of a pipeline that rasterises nothing, and then miss them.
    pub fn for_discard() -> Self {
        Self { render_pass: true, ..Self::default() }
    }

    /// Each way to make pipelines and bind descriptors.
    pub fn every_path() -> [Self; 4] {
        let whole = Self::with(|options| options.libraries = false);
        [Self::default(), Self { render_pass: true, ..Self::default() }, whole, Self::minimal()]
    }

    pub fn host(&self) -> Arc<Host> {
        static SYNCHRONIZATION: Once = Once::new();
        // SAFETY: only drivers and layers read the environment without Rust's lock, and none is loaded before this.
        SYNCHRONIZATION.call_once(|| unsafe { std::env::set_var("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true") });
        let narrow_to = self.profile.map(|name| {
            let mut description = Description::builtin(name).unwrap();
            let mut profile = description.profile();
            (self.adjust)(&mut profile);
            (description.traits, description.quirks) = (profile.traits, profile.quirks);
            description
        });
        Arc::new(Host::new(&DeviceOptions { narrow_to, validate: self.validate, ..Default::default() }).unwrap())
    }
}

/// An emulator whose every draw paints the next pixel. Dropping it fails if the validation layers said anything.
pub struct Rig {
    pub console: Console,
    /// The draws that were prepared and not recorded yet.
    pub packets: Vec<Packet>,
    pub recorder: Recorder,
    pub context: GraphicsContext,
    pub manager: ShaderManager,
    pub canvas: Canvas,
    pub host: Arc<Host>,
    next_address: u64,
    last_reading: Counters,
}

impl Rig {
    pub const SIDE: u32 = 32;

    pub fn new(setup: Setup) -> Self {
        let host = setup.host();
        Self::on(&host, host.device(), setup).unwrap()
    }

    /// A rig whose driver can be made to fail, and counts its objects.
    pub fn wrapped(setup: Setup) -> Self {
        let host = setup.host();
        Self::on(&host, &faulty_driver::wrap(&host), setup).unwrap()
    }

    /// `device` is the host's, perhaps reached through other functions.
    pub fn on(host: &Arc<Host>, device: &Device, setup: Setup) -> heaviside::Result<Self> {
        let canvas = Canvas::new(host, Self::SIDE, setup.depth_stencil, setup.samples, setup.render_pass).unwrap();
        let render_pass = setup.options.render_pass.clone().or_else(|| canvas.render_pass_source());
        let options = Options { render_pass, ..setup.options };
        // SAFETY: the render pass is the host's, which the rig drops last.
        Self::sharing(host, canvas, unsafe { ShaderManager::new(device, options) }?)
    }

    pub fn sharing(host: &Arc<Host>, canvas: Canvas, manager: ShaderManager) -> heaviside::Result<Self> {
        let mut context = GraphicsContext::new(&manager)?;
        context.fixed_state_mut().targets = canvas.targets;
        let (console, packets, recorder) = (Console::default(), Vec::new(), context.recorder());
        let (host, last_reading) = (host.clone(), manager.counters());
        Ok(Self { console, packets, recorder, context, manager, canvas, host, next_address: 0x30, last_reading })
    }

    /// Loads a program at a new address.
    pub fn load(&mut self, source: &str) -> (Stage, GuestProgram) {
        self.next_address += 0x1_0000;
        self.console.load(self.next_address, source)
    }

    /// Loads a program at a new address, and binds it.
    pub fn bind(&mut self, source: &str) -> GuestProgram {
        let (stage, program) = self.load(source);
        self.context.bind_program(stage, Some(program));
        program
    }

    pub fn bind_both(&mut self, vertex: &str, fragment: &str) -> [GuestProgram; 2] {
        [self.bind(vertex), self.bind(fragment)]
    }

    /// Writes a program over another, and reports it.
    pub fn overwrite(&mut self, program: GuestProgram, source: &str) {
        self.console.load(program.address, source);
        self.context.memory_written(program.address, self.console.memory[&program.address].len() as u64);
    }

    pub fn bind_words(&mut self, stage: Stage, slot: u8, words: &[u32]) {
        self.context.bind_constant_buffer(stage, slot, ConstantBuffer::Bytes(&bytes_of(words))).unwrap();
    }

    pub fn prepare(&mut self) -> heaviside::Result<Packet> {
        self.context.prepare_draw(&mut self.console)
    }

    pub fn draw(&mut self) -> Packet {
        let packet = self.prepare().unwrap();
        self.packets.push(packet);
        packet
    }

    /// Runs the draws so far, retires their tick, and gives their pixels.
    pub fn finish(&mut self) -> Vec<Pixel> {
        self.finish_with(|_, _| {})
    }

    /// `before_draw` records the emulator's own commands for each draw.
    pub fn finish_with(&mut self, before_draw: impl FnMut(vk::CommandBuffer, usize)) -> Vec<Pixel> {
        let packets = std::mem::take(&mut self.packets);
        let pixels = self.submit(&packets, before_draw).unwrap();
        self.context.retire(self.context.tick());
        pixels
    }

    pub fn submit(
        &mut self,
        packets: &[Packet],
        mut before_draw: impl FnMut(vk::CommandBuffer, usize),
    ) -> Result<Vec<Pixel>, canvas::Failure> {
        let (device, side) = (self.host.raw(), Self::SIDE as i32);
        let mut pixels = self.canvas.paint(&self.host, |commands| {
            for (index, packet) in (0..).zip(packets) {
                let offset = vk::Offset2D { x: index % side, y: index / side };
                // SAFETY: the tick is not retired before `paint` has waited.
                unsafe {
                    self.recorder.record(commands, packet)?;
                    device.cmd_set_scissor(
                        commands,
                        0,
                        &[vk::Rect2D { offset, extent: vk::Extent2D { width: 1, height: 1 } }],
                    );
                    before_draw(commands, index as usize);
                    device.cmd_draw(commands, 3, 1, 0, 0);
                }
            }
            Ok(())
        })?;
        pixels.truncate(packets.len());
        Ok(pixels)
    }

    /// The whole picture of one draw. `before_draw` records the emulator's own commands.
    pub fn picture_with(&mut self, vertices: u32, before_draw: impl FnOnce(vk::CommandBuffer)) -> Vec<Pixel> {
        let packet = self.prepare().unwrap();
        // SAFETY: the tick is not retired before `paint` has waited.
        let pixels = self.canvas.paint(&self.host, |commands| unsafe {
            self.recorder.record(commands, &packet)?;
            before_draw(commands);
            self.host.raw().cmd_draw(commands, vertices, 1, 0, 0);
            Ok(())
        });
        self.context.retire(packet.tick());
        pixels.unwrap()
    }

    pub fn picture(&mut self, vertices: u32) -> Vec<Pixel> {
        self.picture_with(vertices, |_| {})
    }

    /// The pixel of one draw.
    pub fn pixel(&mut self) -> Pixel {
        self.draw();
        self.finish().pop().unwrap()
    }

    /// Runs one workgroup of one thread.
    pub fn dispatch(&mut self) {
        self.launch(Launch::default());
    }

    /// Runs one workgroup.
    pub fn launch(&mut self, launch: Launch) {
        let packet = self.context.prepare_dispatch(&mut self.console, launch).unwrap();
        // SAFETY: the tick is not retired before `run` has waited.
        let recorded = self.host.run(|commands| unsafe {
            self.recorder.record(commands, &packet).map(|()| self.host.raw().cmd_dispatch(commands, 1, 1, 1))
        });
        recorded.unwrap().unwrap();
        self.context.retire(packet.tick());
    }

    /// What the manager has done since the last call.
    pub fn done(&mut self) -> Counters {
        let now = self.manager.counters();
        now - std::mem::replace(&mut self.last_reading, now)
    }

    /// The programs parsed, the modules translated and the pipelines made since the last call.
    pub fn work_done(&mut self) -> [u64; 3] {
        let done = self.done();
        [done.programs_parsed, done.modules_translated, done.pipelines_linked + done.pipelines_compiled]
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let messages = self.host.owned.take_messages();
        assert!(messages.is_empty() || std::thread::panicking(), "{}", messages.join("\n\n"));
    }
}
