# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The C programs of tests/core.  tests/core/builds.py asks for them, with a BUILD,
# a CC and CFLAGS for each sanitizer and architecture.

CORE_TEST_DIR	:= $(BUILD)/obj/core-tests
CORE_TEST_CC	 = $(CC) $(LIB_CPPFLAGS) -I$(CORE_TEST_DIR) $(LIB_CFLAGS) -D_GNU_SOURCE= \
		   $(WARNINGS) $(CFLAGS) -MMD -MP
CORE_TEST_LINK	 = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ \
		   -Wl,--wrap=blake3_run_job,--wrap=blake3_run_expand \
		   $$(sed 's/ROUTINE(\(.*\))/-Wl,--wrap=\1/' $(CORE_TEST_DIR)/routines.h)
CORE_ASM_OBJS	:= $(filter %.S.o,$(LIB_OBJS))

# The core's C once more, with its FPU sections under watch.
CORE_WATCHED	:= $(patsubst %,$(CORE_TEST_DIR)/%.o,$(filter %.c,$(LIB_SRCS)) \
		   $(addprefix tests/core/,harness.c reference.c watch.c \
		   $(if $(CORE_ASM_OBJS),sentinels.S))) $(CORE_ASM_OBJS)
CORE_CHECKS	:= $(patsubst %,$(CORE_TEST_DIR)/%.o,tests/core/main.c \
		   $(wildcard tests/core/check_*.c))

$(CORE_TEST_DIR)/%.o: %
	@mkdir -p $(@D)
	$(CORE_TEST_CC) -include tests/core/watch.h -c -o $@ $<

# It is not under test, and takes most of the time.
$(CORE_TEST_DIR)/tests/core/reference.c.o: override CFLAGS += -O3 -fno-sanitize=all

$(CORE_TEST_DIR)/routines.h: $(CORE_ASM_OBJS)
	@mkdir -p $(@D)
	$(if $^,nm -g --defined-only $^,:) | sed -n 's/.* T \(.*\)/ROUTINE(\1)/p' >$@
$(CORE_TEST_DIR)/tests/core/watch.c.o: $(CORE_TEST_DIR)/routines.h

$(BUILD)/checks: $(CORE_CHECKS)
$(BUILD)/checks: override LDFLAGS += -Wl,--wrap=blake3_generic_compress,--wrap=blake3_generic_expand
$(BUILD)/answer: $(CORE_TEST_DIR)/tests/core/answer.c.o
$(BUILD)/checks $(BUILD)/answer: $(CORE_WATCHED)
	$(CORE_TEST_LINK)

$(BUILD)/first_call $(BUILD)/secrets: $(BUILD)/%: tests/core/%.c $(LIB_OBJS)
	$(CORE_TEST_CC) $(LDFLAGS) -pthread -o $@ $< $(LIB_OBJS)

$(BUILD)/x86_variants: tests/core/x86_variants.c $(LIB_OBJS)
	$(CORE_TEST_CC) $(LDFLAGS) -o $@ $< $(filter-out %glue_x86.c.o,$(LIB_OBJS))

-include $(wildcard $(CORE_WATCHED:.o=.d) $(CORE_TEST_DIR)/tests/core/*.d)
