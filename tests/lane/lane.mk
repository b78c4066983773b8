# How the lane's jobs are cut and placed needs no GPU, but is built only with a toolkit.

ifeq ($(PLATFORM)$(if $(toolkit),+cuda),linux+cuda)
TEST_NEEDS += $(patsubst tests/lane/test_%.c,$(BUILD)/tests/test_lane_%,$(wildcard tests/lane/*.c))

$(BUILD)/tests/test_lane_%: $(BUILD)/obj/tests/lane/test_%.o $(call objects,tests/jobs/values.c) \
	$(addprefix $(BUILD)/tests/,libsupport.a libdaemon.a) $(CLIENT_ARCHIVE)
	@$(LINK) $^ $(TEST_LIBS) -o $@
endif
