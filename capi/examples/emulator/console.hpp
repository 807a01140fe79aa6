// The emulated machine, and how it answers Heaviside.
#pragma once

#include "support.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <vector>

// Covers the viewport with one triangle, whose corners it computes from the vertex index.
inline const std::string FULL_SCREEN = R"(
    .stage vertex
    ALD R0, a[0x2fc]
    LOP.AND R1, R0, 1;  I2F.F32.S32 R1, R1;  FMUL R1, R1, 4.0;  FADD R4, R1, -1.0
    LOP.AND R2, R0, 2;  I2F.F32.S32 R2, R2;  FMUL R2, R2, 2.0;  FADD R5, R2, -1.0
    MOV32I R6, 0.5;  MOV32I R7, 1.0
    AST.128 a[0x70], R4
)";

struct Console {
    // The mapped ranges, by their first address.
    std::map<uint64_t, std::vector<std::byte>> memory;
    // The texture pool.
    std::map<uint32_t, VkImageView> textures;

    void write(uint64_t address, std::span<const std::byte> bytes);
    // Assembles a program into memory, as a game would load one.
    HvGuestProgram load(uint64_t address, HvStage stage, const std::string& source);
    HvGuest guest();
};
