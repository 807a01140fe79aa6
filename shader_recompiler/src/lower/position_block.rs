//! An input position as the member of a block, for the quirk `no_bare_position_input`.

use rspirv::spirv::{BuiltIn, Decoration, Op as Spv, StorageClass};

use crate::spirv::Emitter;
use crate::spirv::builtins::Key;
use crate::spirv::module::{Id, Ty, Val};

impl Emitter<'_, '_> {
    /// One component of an input vertex's position.
    pub fn position_in_block(&mut self, vertex: Id, component: u32) -> Val {
        let vertices = self.variable(Key::Input(BuiltIn::Position), |this| {
            let position = this.m.ty(Ty::ROW);
            let block = this.m.new_type(Spv::TypeStruct, &[position]);
            this.m.decorate(block, Decoration::Block, []);
            this.m.decorate_member(block, 0, Decoration::BuiltIn, BuiltIn::Position as u32);
            let array = this.m.array_type(block, this.vertex_count(false).unwrap_or(1));
            this.m.variable(StorageClass::Input, array)
        });
        let indices = [vertex, self.m.uint(0).id, self.m.uint(component).id];
        let pointer = self.m.access(StorageClass::Input, Ty::F32, vertices, &indices);
        self.m.load(Ty::F32, pointer)
    }
}
