#include "console.hpp"

#include <cstring>

namespace {

constexpr uint32_t TEXTURE_INDEX = (1 << 20) - 1;

bool read_memory(void* user, uint64_t address, void* out, size_t size) noexcept {
    const auto& memory = static_cast<Console*>(user)->memory;
    const auto after = memory.upper_bound(address);
    if (after == memory.begin()) {
        return false;
    }
    const auto& [start, bytes] = *std::prev(after);
    if (address - start > bytes.size() || size > bytes.size() - (address - start)) {
        return false;
    }
    std::memcpy(out, bytes.data() + (address - start), size);
    return true;
}

bool texture_facts(void* user, uint32_t handle, HvTextureFacts* out) noexcept {
    out->has_shape = true;
    out->shape = HV_TEXTURE_TYPE_D2;
    return static_cast<Console*>(user)->textures.contains(handle & TEXTURE_INDEX);
}

bool image(void* user, const HvTextureRequest* request, HvImageBinding* out) noexcept {
    const auto& textures = static_cast<Console*>(user)->textures;
    const auto found = textures.find(request->handle & TEXTURE_INDEX);
    if (found == textures.end()) {
        return false;
    }
    out->view = found->second;
    out->layout = VK_IMAGE_LAYOUT_GENERAL;
    return true;
}

} // namespace

void Console::write(uint64_t address, std::span<const std::byte> bytes) {
    memory[address].assign(bytes.begin(), bytes.end());
}

HvGuestProgram Console::load(uint64_t address, HvStage stage, const std::string& source) {
    HvBytes code;
    check(hv_assemble(source.c_str(), &code));
    write(address, std::as_bytes(std::span(code.data, code.size)));
    hv_bytes_free(code);
    HvGuestProgram program{.address = address};
    check(hv_conventions(HV_GUEST_DRIVER_NVN, stage, &program.conventions));
    return program;
}

HvGuest Console::guest() {
    return {.user = this, .read = read_memory, .texture_facts = texture_facts, .image = image};
}
