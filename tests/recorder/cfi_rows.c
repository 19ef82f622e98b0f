// For each address on standard input, prints the file's rules as `readelf -wF` writes them.
#include "cfi/cfi.h"

#include <inttypes.h>
#include <stdio.h>

static void print_rule(struct cfi_rule rule)
{
    static const char *const words[] = {"u", "u", "c%+d", "v%+d", "r%2$d%1$+d", "exp", "vexp"};
    putchar(' ');
    printf(words[rule.kind], rule.offset, rule.base);
}

int main(int argc, char **argv)
{
    static uint8_t file[16 << 20];
    size_t size = fread(file, 1, sizeof file, fopen(argv[argc - 1], "rb"));
    struct cfi_table table;
    if (!cfi_table_of_file((struct bytes){file, size}, &table))
        return 1;
    for (uint64_t address; scanf("%" SCNx64, &address) == 1; putchar('\n')) {
        struct cfi_row row;
        if (!cfi_find_row(&table, address, &row))
            continue;
        static const char *const records[] = {"absent", "linked", "stored"};
        fputs(records[cfi_row_frame_record(&table, &row)], stdout);
        print_rule(row.cfa);
        for (int i = 0; i < CFI_REGISTERS; i++)
            print_rule(row.registers[i]);
    }
    return 0;
}
