# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# The test programs and the benchmark of verified streaming.

$(BUILD)/stream-trials: $(BUILD)/obj/lib/tests/stream/trials.c.o $(LIB_OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/stream-fuzz: $(BUILD)/obj/lib/tests/stream/fuzz.c.o $(LIB_OBJS)
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^

.PHONY: bench-stream
bench-stream: $(BUILD)/bin/blake3-stream | need-stream ## race blake3-stream against bao
	@BUILD='$(BUILD)' $(PYTHON) -m bench.stream

-include $(wildcard $(BUILD)/obj/lib/tests/stream/*.d)
