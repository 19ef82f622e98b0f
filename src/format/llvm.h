// The constants of LLVM's profile formats. docs/profiles.md gives the layouts.
#pragma once

#include <stdint.h>

// "SPROF42" and then the encoding, as one big-endian number.
#define LLVM_MAGIC UINT64_C(0x5350524f46343200)

// As a probe's count, it means that the count is unknown.
#define DANGLING_PROBE UINT64_MAX

// We write the first. The next differs only in its number, and the last replaces two sections.
enum { LLVM_VERSION = 103, LLVM_NEWEST_READ_VERSION = 104, LLVM_COMPOSITE_VERSION = 105 };

// LLVM rejects a text profile that has a larger offset without a discriminator.
enum { MAX_PLAIN_OFFSET = 0xffff };

enum llvm_encoding { ENCODING_COMPACT = 2, ENCODING_EXTBINARY = 4, ENCODING_BINARY = 0xff };

enum section_type {
    SECTION_SUMMARY = 1,
    SECTION_NAMES = 2,
    SECTION_SYMBOLS = 3,
    SECTION_OFFSETS = 4,
    SECTION_METADATA = 5,
    SECTION_CONTEXTS = 6,
    SECTION_PROFILES = 32,
};

// Flags of any section.
#define SECTION_COMPRESSED UINT64_C(1)
#define SECTION_WITHOUT_INLINEES UINT64_C(2)

// Flags whose meaning depends on the type.
#define TYPE_FLAG(bit) (UINT64_C(1) << (32 + (bit)))
#define SUMMARY_PARTIAL TYPE_FLAG(0)
#define SUMMARY_FLAT_CONTEXTS TYPE_FLAG(1)
#define SUMMARY_FLOW_SENSITIVE TYPE_FLAG(2)
#define SUMMARY_PREINLINED TYPE_FLAG(4)
#define SUMMARY_VTABLES TYPE_FLAG(5)
#define NAMES_MD5 TYPE_FLAG(0)
#define NAMES_FIXED_LENGTH TYPE_FLAG(1)
#define NAMES_UNIQUE_SUFFIX TYPE_FLAG(2)
#define NAMES_IN_TREE_ORDER TYPE_FLAG(3)
#define SYMBOLS_MD5 TYPE_FLAG(0)
#define OFFSETS_ORDERED TYPE_FLAG(0)
#define OFFSETS_PARALLEL TYPE_FLAG(1)
#define METADATA_CHECKSUMS TYPE_FLAG(0)
#define METADATA_ATTRIBUTES TYPE_FLAG(1)
