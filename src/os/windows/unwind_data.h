/* The tables from which Windows unwinds frames. Only x64 has them. This calls nothing of Windows',
 * so that the fuzzer can run it on Linux. */
#ifndef OS_WINDOWS_UNWIND_DATA_H
#define OS_WINDOWS_UNWIND_DATA_H

#include "os/native_code.h"

/* For an address within a mapped image. False if it is in no function that has an entry, as one
 * that neither calls nor uses the stack need not. Allocates nothing, and takes no lock. */
bool unwind_data_find(struct reader image, uintptr_t address, struct os_table_entry *out);

/* The same, by the table entry at `entry`, whose offsets count from `base`. That memory may go at
 * any time, as when the runtime replaces a table that has grown. */
bool unwind_data_read(uintptr_t base, uintptr_t entry, uintptr_t address,
                      struct os_table_entry *out);

#endif
