"""Reads XGBoost's model bytes into arrays for the jitted walk. That walk checks no index, so all are checked here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.policies.forest.ubjson import decode
from harness.policies.forest.walk import (
    BLOCK,
    FEATURE,
    LEFT_CHILD,
    NODE_WORDS,
    RIGHT_CHILD,
    THRESHOLD,
    Link,
    Trees,
    Words,
)

_LINKS = {
    "multi:softprob": Link.SOFTMAX,
    "multi:softmax": Link.SOFTMAX,
    "binary:logistic": Link.SIGMOID,
    "reg:logistic": Link.SIGMOID,
    "reg:squarederror": Link.IDENTITY,
    "reg:absoluteerror": Link.IDENTITY,
    "reg:pseudohubererror": Link.IDENTITY,
}
_MOST_INPUTS, _MOST_SUMS, _MOST_NODES = 1000, 100, 2**26
_NO_CHILD = -1


class _Tree(NamedTuple):
    output: int
    left: NDArray[Any]
    right: NDArray[Any]
    feature: NDArray[Any]
    default_left: NDArray[Any]
    number: NDArray[Any]  # a split's threshold, or a leaf's value


def read_trees(content: bytes) -> tuple[Trees, int]:
    """With the number of inputs. Raises `ValueError` for damaged bytes, and for a kind of model that we cannot walk."""
    try:
        with np.errstate(all="ignore"):
            return _read(decode(content)["learner"])
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is not a whole XGBoost model ({type(error).__name__})") from None


def _read(learner: dict[str, Any]) -> tuple[Trees, int]:
    sizes, objective = learner["learner_model_param"], learner["objective"]["name"]
    inputs, sums = int(sizes["num_feature"]), max(int(sizes["num_class"]), int(sizes["num_target"]))
    if not (0 < inputs <= _MOST_INPUTS and 0 < sums <= _MOST_SUMS):
        raise ValueError(f"it has {inputs} inputs and {sums} outputs")
    if objective not in _LINKS:
        raise ValueError("its objective is not one that we can follow")
    link = _LINKS[objective]
    linear = np.empty((1, sums), np.float32)
    linear[0] = [float(score) for score in sizes["base_score"].strip("[]").split(",", sums)]
    if link is Link.SIGMOID:
        linear = -np.log(1 / linear - 1)
    if objective == "binary:logistic" and sums == 1:
        link = Link.BINARY
    booster, trees = learner["gradient_booster"], []
    if booster["name"] == "gblinear":
        weights = np.array(booster["model"]["weights"], np.float32).reshape(inputs + 1, sums)
        linear = np.vstack([weights[:-1], weights[-1] + linear[0, 0]])  # XGBoost adds the first to all
    else:
        trees = list(_each_tree(booster, sums))
    nodes, table = _pack(trees, inputs, sums)
    return Trees(nodes, nodes.view(np.float32), table, linear, int(link)), inputs


def _each_tree(booster: dict[str, Any], sums: int) -> Iterator[_Tree]:
    model = booster.get("gbtree", booster)["model"]
    # Dropout leaves a weight for each tree: in a dart booster around the gbtree, or in newer XGBoost in the model.
    weights = (model | booster).get("weight_drop", [1] * len(model["trees"]))
    nodes = 0
    for tree, output, weight in zip(model["trees"], model["tree_info"], weights, strict=True):
        if len(tree["categories_nodes"]):
            raise ValueError("it splits on categories")
        columns = tree["left_children"], tree["right_children"], tree["split_indices"], tree["default_left"]
        left, numbers, leaf_size = columns[0], tree["split_conditions"], int(tree["tree_param"]["size_leaf_vector"])
        nodes += len(left) * max(1, leaf_size)
        if {column.shape for column in columns} != {numbers.shape} or not len(left) or nodes > _MOST_NODES:
            raise ValueError("a tree has the wrong size")
        if leaf_size > 1:  # a vector in each leaf: one tree for each of its values
            vectors = tree.get("leaf_weights", tree["base_weights"]).reshape(-1, sums)
            vectors = vectors[np.where(left == _NO_CHILD, columns[1], 0)] if "leaf_weights" in tree else vectors
            for each in range(sums):
                yield _Tree(each, *columns, np.where(left == _NO_CHILD, vectors[:, each], numbers))
        else:
            scaled = numbers if weight == 1 else np.where(left == _NO_CHILD, numbers * np.float32(weight), numbers)
            yield _Tree(int(output), *columns, scaled)


def _pack(trees: list[_Tree], inputs: int, sums: int) -> tuple[Words, Words]:
    if not trees:
        return np.empty(0, np.uint32), np.empty((3, 0), np.uint32)
    outputs, *columns, numbers = zip(*trees, strict=True)
    left, right, feature, default_left = (np.concatenate(column, dtype=np.int32) for column in columns)
    sizes = np.array([len(tree.left) for tree in trees], np.int32)
    roots = sizes.cumsum(dtype=np.int32) - sizes
    root, size, is_split = roots.repeat(sizes), sizes.repeat(sizes), left != _NO_CHILD
    in_range = (np.minimum(left, right) > 0) & (np.maximum(left, right) < size) & (feature >= 0) & (feature < inputs)
    if (is_split & ~in_range).any() or not 0 <= min(outputs) <= max(outputs) < sums:
        raise ValueError("a tree points outside itself")
    itself = np.arange(len(left), dtype=np.int32)
    left, right = np.where(is_split, root + left, itself), np.where(is_split, root + right, itself)
    nodes = np.empty((len(left), NODE_WORDS), np.uint32)
    nodes[:, THRESHOLD] = np.concatenate(numbers, dtype=np.float32).view(np.uint32)
    nodes[:, FEATURE] = (feature + inputs * (default_left == 0)) * is_split
    nodes[:, LEFT_CHILD], nodes[:, RIGHT_CHILD] = left * NODE_WORDS, right * NODE_WORDS
    depths = _depths(roots, left, right, is_split)
    of_block = np.maximum.reduceat(depths, np.arange(0, len(trees), BLOCK)).repeat(BLOCK)[: len(trees)]
    return nodes.ravel(), np.array([roots * NODE_WORDS, outputs, of_block], np.uint32)


def _depths(roots: NDArray[Any], left: NDArray[Any], right: NDArray[Any], is_split: NDArray[Any]) -> NDArray[Any]:
    depths, level, owners = np.zeros(len(roots), int), roots, np.arange(len(roots))
    unvisited = len(left)
    while len(level):
        unvisited -= len(level)
        if unvisited < 0:
            raise ValueError("a tree has a loop")
        level, owners = level[is_split[level]], owners[is_split[level]]
        depths[owners] += 1  # once for each tree, however often it is listed
        level, owners = np.concatenate([left[level], right[level]]), np.tile(owners, 2)
    return depths
