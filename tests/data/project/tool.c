#include "work.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    unsigned sum = 0;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--)
        sum += sum % 3 ? step(sum) : churn(sum, 1);
    printf("%u\n", sum);
    return 0;
}
