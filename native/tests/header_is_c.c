/* Compiled as C, to keep the header usable from C. */
#include "kpedge.h"

typedef char info_keeps_its_size[sizeof(kpedge_state_info) == 64 ? 1 : -1];
