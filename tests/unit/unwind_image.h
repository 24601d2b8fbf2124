/* A mapped image of Windows on x64, with each form of unwind data. The fuzzer starts from it too.
 */
#ifndef TESTS_UNIT_UNWIND_IMAGE_H
#define TESTS_UNIT_UNWIND_IMAGE_H

#include <stddef.h>
#include <stdint.h>

struct unwind_image {
    uint8_t dos[0x3c];
    uint32_t headers_at;
    uint8_t headers[24];
    uint16_t magic;
    uint8_t optional[106];
    uint32_t directory_count, other_directories[6], table_at, table_bytes;
    uint32_t table[6][3];

    uint8_t plain[16], framed[24], cold[8], colder[4], large[16], trap[4];

    uint8_t plain_data[12], framed_data[16], cold_data[8];
    uint32_t cold_parent[3];
    uint8_t large_data[24], trap_data[8];
};

#define AT(part) ((uint32_t)offsetof(struct unwind_image, part))

/* clang-format off */
static const struct unwind_image unwind_image = {
    "MZ", AT(headers), "PE", 0x20b,
    .directory_count = 16, .table_at = AT(table), sizeof unwind_image.table,
    {{AT(plain), AT(framed), AT(plain_data)},
     {AT(framed), AT(cold), AT(framed_data)},
     {AT(cold), AT(colder), AT(cold_data)},
     {AT(colder), AT(large), AT(cold_parent) | 1},
     {AT(large), AT(trap), AT(large_data)},
     {AT(trap), AT(plain_data), AT(trap_data)}},

    /* push rbp; push rbx; sub rsp, 40; nop; add rsp, 40; pop rbx; pop rbp; jmp framed */
    .plain = {0x55, 0x53, 0x48, 0x83, 0xec, 40, 0x90, 0x48, 0x83, 0xc4, 40, 0x5b, 0x5d, 0xeb, 1},
    .plain_data = {1, 6, 3, 0, 6, 0x42, 2, 0x30, 1, 0x50},

    /* push rbp; sub rsp, 256; lea rbp, [rsp + 32]; jmp cold; nop; leave; jmp [rip] */
    .framed = {0x55, 0x48, 0x81, 0xec, 0, 1, 0, 0, 0x48, 0x8d, 0x6c, 0x24, 32, 0xeb, 9, 0x90, 0xc9,
               0xff, 0x25},
    .framed_data = {2, 13, 6, 0x25, 7, 0x16, 0, 0x06, 13, 0x03, 8, 0x01, 32, 0, 1, 0x50},

    /* Two more parts of that: mov [rbp], rsi; ... */
    .cold = {0x48, 0x89, 0x75, 0, 0x90, 0x48, 0xff, 0xe0},
    .cold_data = {0x21, 4, 2, 0x25, 4, 0x64, 4, 0},
    .cold_parent = {AT(framed), AT(cold), AT(framed_data)},
    .colder = {0x90, 0x41, 0x5d, 0xc3},

    /* Takes a megabyte, and saves rbp and a vector in it. */
    .large = {[10] = 0xe9, 0xf6, 0xff, 0xff, 0xff},
    .large_data = {1, 8, 9, 0, 8, 0x69, 0, 0, 8, 0, 6, 0x55, 0, 0, 9, 0, 4, 0x11, 0, 0, 16, 0},

    /* Entered by the processor, with an error code. */
    .trap = {0x90, 0x90, 0xf3, 0xc3},
    .trap_data = {1, 0, 1, 0, 0, 0x1a},
};
/* clang-format on */

#endif
