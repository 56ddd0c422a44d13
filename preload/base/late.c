#include "base/late.h"

bool began_late;
