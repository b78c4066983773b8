# A gpud for tests, in which calls can be made to fail or to hang.

ifeq ($(PLATFORM),linux)
TEST_NEEDS += $(BUILD)/tests/faulty_gpud
failing := malloc calloc realloc strdup os_shared_create os_shared_map cpu_blas cpu_gemm_batched \
	cpu_fft_plan cpu_fft_run cpu_map cpu_reduce cpu_gather cpu_top_k
stalling := getpwnam getpwuid_r mkdir os_shared_empty meter_wrap

$(BUILD)/tests/faulty_gpud: $(call objects,tests/faults/*.c) $(DAEMON_OBJECTS)
	@mkdir -p $(@D)
	@$(LINK) $^ $(DAEMON_LIBS) $(patsubst %,-Xlinker --wrap=%,$(failing) $(stalling)) -o $@
endif
