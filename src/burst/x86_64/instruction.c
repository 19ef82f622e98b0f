// Whatever is not listed here ends a burst. A fault inside one would kill the program, so the lists
// say what is known to be safe, and never what is known not to be.
#include "burst/x86_64/instruction.h"

#include "base/numbers.h"
#include "burst/x86_64/machine.h"

#include <cpuid.h>
#include <string.h>

// The words in which cpuid reports features: leaf 1, leaf 7, and leaf 7's first sub-leaf.
enum feature_word { ALWAYS, ECX_1, EBX_7, ECX_7, EDX_7, EAX_7_1, FEATURE_WORDS };

// By Zydis's names. A name also stands for its forms of one width, such as AVX512F_256.
static const struct {
    const char *names;
    enum feature_word word;
    uint32_t bit;
} instruction_sets[] = {
    {"I86 I186 I386 I486 I486REAL PENTIUMREAL PPRO LONGMODE CMOV LAHF", ALWAYS, 1},
    {"X87 FCMOV PENTIUMMMX SSE SSEMXCSR SSE2 SSE2MMX", ALWAYS, 1},
    {"LZCNT", ALWAYS, 1}, // Older CPUs run it as bsr, for the program as for us.
    {"CMPXCHG16B", ECX_1, bit_CMPXCHG16B},
    {"SSE3 SSE3X87", ECX_1, bit_SSE3},
    {"SSSE3 SSSE3MMX", ECX_1, bit_SSSE3},
    {"SSE4", ECX_1, bit_SSE4_1},
    {"SSE42", ECX_1, bit_SSE4_2},
    {"POPCNT", ECX_1, bit_POPCNT},
    {"MOVBE", ECX_1, bit_MOVBE},
    {"AES AVXAES", ECX_1, bit_AES},
    {"PCLMULQDQ", ECX_1, bit_PCLMUL},
    {"AVX", ECX_1, bit_AVX},
    {"F16C", ECX_1, bit_F16C},
    {"FMA", ECX_1, bit_FMA},
    {"BMI1", EBX_7, bit_BMI},
    {"BMI2", EBX_7, bit_BMI2},
    {"ADOX_ADCX", EBX_7, bit_ADX},
    {"SHA", EBX_7, bit_SHA},
    {"AVX2 AVX2GATHER", EBX_7, bit_AVX2},
    {"AVX512F", EBX_7, bit_AVX512F},
    {"AVX512BW", EBX_7, bit_AVX512BW},
    {"AVX512CD", EBX_7, bit_AVX512CD},
    {"AVX512DQ", EBX_7, bit_AVX512DQ},
    {"AVX512_IFMA", EBX_7, bit_AVX512IFMA},
    {"AVX512_VBMI", ECX_7, bit_AVX512VBMI},
    {"AVX512_VBMI2", ECX_7, bit_AVX512VBMI2},
    {"AVX512_VNNI", ECX_7, bit_AVX512VNNI},
    {"AVX512_BITALG", ECX_7, bit_AVX512BITALG},
    {"AVX512_VPOPCNTDQ", ECX_7, bit_AVX512VPOPCNTDQ},
    {"GFNI AVX_GFNI AVX512_GFNI", ECX_7, bit_GFNI},
    {"VAES AVX512_VAES", ECX_7, bit_VAES},
    {"VPCLMULQDQ AVX512_VPCLMULQDQ", ECX_7, bit_VPCLMULQDQ},
    {"AVX512_FP16", EDX_7, bit_AVX512FP16},
    {"AVX_VNNI", EAX_7_1, bit_AVXVNNI},
    {"AVX512_BF16", EAX_7_1, bit_AVX512BF16},
};

static ZydisDecoder decoder;
static uint32_t features[FEATURE_WORDS];
static bool has_vex, has_evex; // The kernel has enabled their registers too.
static bool available[ZYDIS_ISA_SET_MAX_VALUE + 1];

static bool is_listed(const char *set, const char *names)
{
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        if (strncmp(set, names, length) != 0)
            continue;
        const char *form = set + length;
        if (!*form || (*form == '_' && (strchr("125", form[1]) || !strcmp(form, "_SCALAR") ||
                                        !strcmp(form, "_KOP"))))
            return true;
    }
    return false;
}

static void read_features(void)
{
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
    unsigned unused, sub_leaves = 0, state = 0;
    features[ALWAYS] = 1;
    __get_cpuid(1, &unused, &unused, &features[ECX_1], &unused);
    __get_cpuid_count(7, 0, &sub_leaves, &features[EBX_7], &features[ECX_7], &features[EDX_7]);
    if (sub_leaves)
        __get_cpuid_count(7, 1, &features[EAX_7_1], &unused, &unused, &unused);
    if (features[ECX_1] & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
    has_vex = (state & YMM_STATE) == YMM_STATE;
    has_evex = (state & ZMM_STATE) == ZMM_STATE && features[EBX_7] & bit_AVX512VL;
}

bool instruction_probe_cpu(void)
{
    // A program with a Zydis of its own has its symbols found first.
    if (ZydisGetVersion() >> 32 != ZYDIS_VERSION >> 32)
        return false;
    read_features();
    for (int set = 0; set <= ZYDIS_ISA_SET_MAX_VALUE; set++)
        for (size_t i = 0; i < COUNT_OF(instruction_sets); i++)
            if (features[instruction_sets[i].word] & instruction_sets[i].bit)
                available[set] |= is_listed(ZydisISASetGetString(set), instruction_sets[i].names);
    return ZYAN_SUCCESS(
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64));
}

uint8_t register_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return general ? (uint8_t)(whole - ZYDIS_REGISTER_RAX) : NO_REGISTER;
}

static bool holds_only_data(ZydisRegister name)
{
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
    case ZYDIS_REGCLASS_MASK:
    case ZYDIS_REGCLASS_FLAGS:
        return true;
    default:
        return name == ZYDIS_REGISTER_MXCSR ||
               (name >= ZYDIS_REGISTER_X87CONTROL && name <= ZYDIS_REGISTER_X87TAG);
    }
}

static void note_operand(struct full_instruction *d, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        uint8_t number = register_number(operand->reg.value);
        d->registers |= 1U << number;
        d->names_stack_pointer |= number == RSP;
        d->has_odd_operand |= number == NO_REGISTER && !holds_only_data(operand->reg.value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        d->registers |= 1U << register_number(operand->mem.base);
        d->registers |= 1U << register_number(operand->mem.index);
        if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
            d->memory = operand;
        else
            d->has_odd_operand = true;
    }
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct full_instruction *out)
{
    ZydisDecoderContext context;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &out->info)) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &out->info, out->operands,
                                                 out->info.operand_count)))
        return false;
    out->address = address;
    out->bytes = bytes;
    out->memory = NULL;
    out->registers = 0;
    out->names_stack_pointer = out->has_odd_operand = false;
    for (size_t i = 0; i < out->info.operand_count; i++)
        note_operand(out, &out->operands[i]);
    return true;
}

bool instruction_is_available(const struct full_instruction *d)
{
    bool needs_evex = d->info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
                      d->info.meta.category == ZYDIS_CATEGORY_KMASK;
    return available[d->info.meta.isa_set] &&
           (needs_evex ? has_evex
                       : has_vex || d->info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY);
}

// The oldest instruction sets mix arithmetic with everything else.
static bool is_basic_arithmetic(const struct full_instruction *d)
{
    switch (d->info.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SEMAPHORE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
        return true;
    case ZYDIS_CATEGORY_FLAGOP:
        return d->info.mnemonic != ZYDIS_MNEMONIC_CLI && d->info.mnemonic != ZYDIS_MNEMONIC_STI &&
               d->info.mnemonic != ZYDIS_MNEMONIC_STD;
    default:
        return d->info.mnemonic == ZYDIS_MNEMONIC_LEA;
    }
}

static bool has_plain_access(const struct full_instruction *d)
{
    switch (d->info.mnemonic) {
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS: // A bit number in a register reaches beyond the operand.
        return d->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    case ZYDIS_MNEMONIC_FLDENV: // It can unmask exceptions.
        return false;
    case ZYDIS_MNEMONIC_LEA:
        return true;
    default:
        return d->memory->mem.type == ZYDIS_MEMOP_TYPE_MEM && d->memory->size >= 8 &&
               d->memory->size <= 8 * VECTOR_SIZE;
    }
}

bool instruction_only_computes(const struct full_instruction *d)
{
    ZydisISAExt extension = d->info.meta.isa_ext;
    bool basic = extension == ZYDIS_ISA_EXT_BASE || extension == ZYDIS_ISA_EXT_LONGMODE;
    return instruction_is_available(d) && !d->has_odd_operand &&
           !(d->info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
           (!basic || is_basic_arithmetic(d)) && (!d->memory || has_plain_access(d));
}

bool instruction_is_hint(const struct full_instruction *d)
{
    ZydisInstructionCategory category = d->info.meta.category;
    return category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
           category == ZYDIS_CATEGORY_PREFETCH || d->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
           d->info.mnemonic == ZYDIS_MNEMONIC_PAUSE;
}

unsigned instruction_time(const struct full_instruction *d)
{
    enum { SLOW = 6, GATHER = 16 };
    const char *name = ZydisMnemonicGetString(d->info.mnemonic);
    if (d->memory && d->memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
        return GATHER;
    if (strstr(name, "div") || strstr(name, "sqrt") || d->info.attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return SLOW;
    return 1;
}

bool instruction_ends_untimed(const uint8_t bytes[3])
{
    return (bytes[1] == 0xf3 && bytes[2] == 0x90) ||
           (bytes[0] == 0x0f && bytes[1] == 0xae && bytes[2] == 0xf0);
}

unsigned instruction_alignment(const struct full_instruction *d)
{
    unsigned size = d->memory->size / 8;
    switch (d->info.mnemonic) {
    case ZYDIS_MNEMONIC_VMOVAPD:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQA32:
    case ZYDIS_MNEMONIC_VMOVDQA64:
    case ZYDIS_MNEMONIC_VMOVNTDQ:
    case ZYDIS_MNEMONIC_VMOVNTDQA:
    case ZYDIS_MNEMONIC_VMOVNTPD:
    case ZYDIS_MNEMONIC_VMOVNTPS:
    case ZYDIS_MNEMONIC_XCHG: // It locks, and the kernel may punish a lock across cache lines.
        return size;
    case ZYDIS_MNEMONIC_LDDQU:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_PCMPESTRI:
    case ZYDIS_MNEMONIC_PCMPESTRM:
    case ZYDIS_MNEMONIC_PCMPISTRI:
    case ZYDIS_MNEMONIC_PCMPISTRM:
        return 1;
    default:
        return size == 16 && d->info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? size : 1;
    }
}
