#include "work.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    printf("%u\n", churn(1, argc > 1 ? strtol(argv[1], NULL, 10) : 1000));
#ifdef SHOW_FILE
    puts(__FILE__);
#endif
    return 0;
}
