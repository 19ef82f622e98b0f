// GCC's AutoFDO format. A word is 4 bytes and a counter is 8, both little-endian.
//
//     file      = magic version 0 [summary] names functions modules working_set
//     summary   = TAG 5 x counter, n:counter, n x (cutoff, least:counter, reached:counter)  (v3)
//     names     = TAG length [n, n x file:string (v3)] n, n x (string [file_index (v3)])
//     functions = TAG length n, n x (head:counter [time:counter (v3)] instance)
//     instance  = name_index entries inlinees, entries x entry, inlinees x (location instance)
//     entry     = location targets count:counter, targets x (kind name_index:counter count:counter)
//     location  = line offset << 16 | discriminator
//
// A string is its size and then its bytes with a NUL. Version 1 gives the size in words and pads
// the bytes; later versions give it in bytes.
//
// GCC keeps one file for each distinct string among the names, and then takes suffixes such as
// `.lto_priv.N` off them. So that suffix is what lets two functions of one name have two files.
#pragma once

#include <stdint.h>

#define GCC_MAGIC 0x67636461U
#define GCC_TAG_SUMMARY 0xa8000000U
#define GCC_TAG_NAMES 0xaa000000U
#define GCC_TAG_FUNCTIONS 0xac000000U
#define GCC_TAG_MODULES 0xae000000U
#define GCC_TAG_WORKING_SET 0xaf000000U

#define GCC_NAMESAKE_SUFFIX ".lto_priv."

enum { GCC_DEFAULT_VERSION = 2, GCC_NEWEST_VERSION = 3 };

// Before version 1, whose layout they share, files gave a GCC release as four characters: "407*".
static inline uint64_t gcc_version_of(uint64_t stated)
{
    return stated >> 24 ? 1 : stated;
}
