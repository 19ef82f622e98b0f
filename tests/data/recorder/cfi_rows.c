// For each address on standard input, prints the file's rules as `readelf -wF` writes them.
#include "cfi/cfi.h"

#include <stdio.h>
#include <stdlib.h>

static void print_rule(struct cfi_rule rule)
{
    static const char *const words[] = {"u", "u", "c", "v", "r", "exp", "vexp"};
    printf(" %s", words[rule.kind]);
    if (rule.kind == CFI_REGISTER)
        printf("%d", rule.base);
    if (rule.kind >= CFI_SAVED_AT_OFFSET && rule.kind <= CFI_REGISTER)
        printf("%+d", rule.offset);
}

int main(int argc, char **argv)
{
    static uint8_t bytes[16 << 20];
    FILE *file = fopen(argv[argc - 1], "rb");
    if (!file)
        return 1;
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    struct cfi_table table;
    if (!cfi_table_of_file((struct bytes){bytes, size}, &table))
        return 1;
    for (char line[32]; fgets(line, sizeof line, stdin); putchar('\n')) {
        struct cfi_row row;
        if (!cfi_find_row(&table, strtoull(line, NULL, 16), &row))
            continue;
        static const char *const records[] = {"absent", "linked", "stored"};
        fputs(records[cfi_row_frame_record(&table, &row)], stdout);
        print_rule(row.cfa);
        for (int i = 0; i < CFI_REGISTERS; i++)
            print_rule(row.registers[i]);
    }
    return 0;
}
