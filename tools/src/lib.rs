//! The parts of the `heaviside` command.
