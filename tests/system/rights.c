// Prints its effective user and its arguments.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    const char *word = getenv("WORD");
    printf("%u %s %s\n", geteuid(), count == 2 ? arguments[1] : "?", word ? word : "?");
    return 0;
}
