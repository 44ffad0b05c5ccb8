"""The compiled engine. Its kernels check nothing: callers validate all input first. Not a public interface."""
