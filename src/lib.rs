//! What an emulator embeds.
