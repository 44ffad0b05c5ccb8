"""The package loads its names on first use."""

import pytest

import hearts_env
from helpers import python


def test_every_name_and_module_is_there_after_a_plain_import_and_jax_is_not_loaded():
    code = """
import inspect, sys, hearts_env
print("numba" in sys.modules, hearts_env.cards.CARDS, hearts_env.raw_env.__name__, hearts_env.parallel_env.__name__)
from hearts_env import *
print(env().reset(), len(GameBatch(2)), "BatchEnv" in dict(inspect.getmembers(hearts_env)), "jax" in sys.modules)
"""
    assert python(code).stdout == "False 52 HeartsEnv ParallelHeartsEnv\nNone 2 True False\n"


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Gaem"):
        _ = hearts_env.Gaem


def test_jax_without_its_extra_names_the_extra():
    code = """
import sys, hearts_env
sys.modules["pgx"] = None
try:
    hearts_env.jax
except ImportError as error:
    print(error)
"""
    assert "pip install '.[jax]'" in python(code).stdout
