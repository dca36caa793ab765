#include "destination/type.h"

type_list destination_types = {
#define TYPE(name) &name##_type.rules,
#include "destination/types.def"
    NULL,
};
