//! What a prepass must know of a draw, and the draw that then takes its place.

use ash::vk;

use crate::BufferRange;

/// The arguments and buffers of a draw: see [`Guest::draw`](crate::Guest::draw).
///
/// Shaders read these buffers in whole words. So each needs the storage usage, and a size that is a multiple of 4,
/// though a range may start and end anywhere in it. What lies past a range reads as zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Draw {
    /// The vertices or indices.
    pub count: u32,
    /// The first vertex, or with indices the first index.
    pub first: u32,
    /// The instances.
    pub instances: u32,
    /// The first instance.
    pub first_instance: u32,
    /// What is added to each index.
    pub vertex_offset: i32,
    /// The size of an index: 1, 2 or 4, or 0 for a draw without indices.
    pub index_bytes: u32,
    /// The index buffer.
    pub indices: BufferRange,
    /// By binding number. Their strides are those of the [`FixedState`](crate::FixedState).
    pub vertex_buffers: [BufferRange; 32],
    /// Where each buffer of `ShaderState::feedback` goes.
    pub feedback: [FeedbackTarget; 4],
}

impl Draw {
    /// One instance of `count` vertices, with no buffers.
    pub fn new(count: u32) -> Self {
        Self {
            count,
            first: 0,
            instances: 1,
            first_instance: 0,
            vertex_offset: 0,
            index_bytes: 0,
            indices: BufferRange::default(),
            vertex_buffers: Default::default(),
            feedback: Default::default(),
        }
    }
}

/// One transform feedback buffer. Both ranges start at a multiple of 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct FeedbackTarget {
    /// What is written. If it is empty, the buffer is left out.
    pub range: BufferRange,
    /// A word that counts the bytes written so far: the draw goes on from there, and adds to it. If it is empty, the
    /// draw starts at 0.
    pub counter: BufferRange,
}

/// The draw to record in place of the guest's: `vkCmdDraw(vertices, instances, 0, 0)`. It reads no vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Redraw {
    /// The vertices.
    pub vertices: u32,
    /// The instances.
    pub instances: u32,
    /// A list of points, lines or triangles. Where they are dynamic, set this topology and no primitive restart.
    pub topology: vk::PrimitiveTopology,
}
