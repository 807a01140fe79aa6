// Turns statuses into exceptions, and handles into owners.
#pragma once

#include <heaviside/heaviside.h>

#include <memory>
#include <stdexcept>
#include <string>

inline void check(HvStatus status) {
    if (status != HV_STATUS_OK) {
        throw std::runtime_error(status < 0 ? hv_last_error() : "the pipeline is not ready");
    }
}

inline void check(VkResult result) {
    if (result != VK_SUCCESS) {
        throw std::runtime_error("Vulkan failed with " + std::to_string(result));
    }
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// Calls a function whose last argument receives a new object.
template <typename T, typename Create, typename... Arguments>
Owned<T> make(void (*destroy)(T*), Create create, Arguments... arguments) {
    T* object = nullptr;
    check(create(arguments..., &object));
    return {object, destroy};
}
