HIPCXX ?= hipcc
HIPFLAGS ?= -O3 --offload-arch=gfx942

reduce: reduce.cpp
	$(HIPCXX) $(HIPFLAGS) $< -o $@
