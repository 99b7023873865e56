package host

// AtPrecision rounds the weights of a target's matrix products as it loads, whatever its config
// says. The precision is "float32", "bfloat16", "int8" or "int4". With "" the config decides, and by
// default weights keep the type that they are stored in.
func AtPrecision(precision string) LoadOption {
	return func(o *loadOptions) { o.precision = precision }
}
