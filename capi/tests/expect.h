// Checks that end the program when they fail.
#pragma once

#include <heaviside/recompiler.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, hv_last_error()), abort()))
#define SUCCEEDS(call) EXPECT((call) == HV_STATUS_OK)
#define FAILS(call, status, words) EXPECT((call) == HV_STATUS_##status && strstr(hv_last_error(), words))
