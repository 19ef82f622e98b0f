#include "work.h"

unsigned step(unsigned value)
{
    return value ^ value >> 13;
}
