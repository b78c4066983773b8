# libgpublas.so, the BLAS drop-in. It is for LD_PRELOAD, so only Linux has it.

ifeq ($(PLATFORM),linux)
BLAS_OBJECTS := $(filter-out %/generate.o,$(call objects,client/blas/*.c)) \
	$(BUILD)/obj/blas_entries.o

all: $(BUILD)/libgpublas.so

$(BUILD)/generate-blas: client/blas/generate.c client/blas/spellings.c client/blas/spellings.h \
	proto/ops.c $(wildcard proto/*.h kernels/*.h)
	@$(BUILD_GENERATOR)

# Optimised in every build: an entry point is paid for by every call, however short.
$(BUILD)/obj/blas_entries.o: $(BUILD)/generate-blas $(BUILD)/flags
	@mkdir -p $(@D)
	@echo "  CC  $(BUILD)/blas_entries.c"
	@$< >$(BUILD)/blas_entries.c
	@$(COMPILE) -O2 -g0 -fno-sanitize=all -MMD -MP -c $(BUILD)/blas_entries.c -o $@

$(BUILD)/libgpublas.so: $(BLAS_OBJECTS) $(CLIENT_OBJECTS) client/blas/gpublas.map
	@$(LINK) -shared -Wl,-soname,libgpublas.so.0,-z,nodelete \
		-Wl,--version-script,client/blas/gpublas.map $(filter %.o,$^) $(MSGPACK_LIBS) -ldl -o $@.0
	@ln -sf libgpublas.so.0 $@
endif
