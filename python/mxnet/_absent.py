"""Names of MXNet 1.9 and 2.0 that mxrt lacks. They can be imported, and a call says what to use.

The keys are modules, or classes after a colon. A name that mxrt does define is not affected.
"""

_QUANTIZE = "Quantize a float model with mx.contrib.quantization."
_QUANTIZED = "quantized_reshape quantized_transpose"
_BANDED = (
    "sldwin_atten_context sldwin_atten_mask_like sldwin_atten_score",
    "Use npx.masked_softmax with a banded mask.",
)
_ACTIVATIONS = "log_sigmoid mish", "Use npx.activation or Activation, with that act_type."
_BINOMIAL, _CATEGORICAL = "Use gluon.probability.Binomial.", "Use random.multinomial."
_CROP = "Use RandomCrop or RandomResizedCrop of gluon.data.vision.transforms."
_BOXES = "Use mx.image.ImageDetIter and mx.image.CreateDetAugmenter."
_FLOAT64 = "Pass dtype='float64' where you need it."
_DEFAULT_DTYPE = "np_default_dtype set_np_default_dtype use_np_default_dtype", _FLOAT64
_SERVERS = "There are no parameter servers. Use the store 'dist_sync', under mpirun."
_HOROVOD = "Use mxnet.horovod, or the store 'dist_sync'."
_NSIGHT = "Use mx.profiler."
_BUILD = "See python -m mxnet doctor."
_WRAPPERS = "It wraps MXNet's own functions. Call those of mx.np."

Entries = tuple[tuple[str, str], ...]

_OPERATORS: Entries = (
    _ACTIVATIONS,
    (_QUANTIZED, _QUANTIZE),
    ("random_binomial sample_binomial", _BINOMIAL),
    ("sample_categorical", _CATEGORICAL),
)
_CONTRIB: Entries = (
    _BANDED,
    (_QUANTIZED, _QUANTIZE),
    ("backward_hawkesll backward_index_copy", "Use mx.autograd on the forward operator."),
    ("dynamic_reshape", "Use reshape or reshape_like."),
    (
        "adabelief_update mp_adabelief_update multi_adabelief_update multi_mp_adabelief_update "
        "multi_lans_update multi_mp_lans_update",
        "Use mx.optimizer.AdaBelief or mx.optimizer.LANS.",
    ),
)
_FOR_ND_AND_SYM: dict[str, Entries] = {
    "": _OPERATORS,
    ".op": _OPERATORS,
    ".contrib": _CONTRIB,
    ".image": (("random_crop random_resized_crop", _CROP),),
    ".random": (("binomial", _BINOMIAL), ("categorical", _CATEGORICAL)),
    ".sparse": (_ACTIVATIONS, ("digamma", "Use digamma on a dense copy.")),
}

ABSENT: dict[str, Entries] = {
    **{
        f"{api}{part}": own
        for api in ("ndarray", "symbol")
        for part, own in _FOR_ND_AND_SYM.items()
    },
    "": (_DEFAULT_DTYPE,),
    "container": (("ADT Map String", "Use Python's tuples, dicts and strings."),),
    "contrib.amp.amp": (("warn_if_model_exists", "Leave it out: amp.init also reaches those."),),
    "contrib.ndarray": _CONTRIB,
    "contrib.quantization": (("CalibrationCollector quantize_model_onednn", "Use quantize_net."),),
    "contrib.symbol": _CONTRIB,
    "contrib.tensorrt": (
        (
            "get_use_fp16 init_tensorrt_params set_use_fp16",
            "Give TensorRT what mx.onnx.export_model writes.",
        ),
    ),
    "cuda": (("cuda_profiler_start cuda_profiler_stop", _NSIGHT),),
    "cuda.nvtx": (("range range_pop range_push", "Use mx.profiler.scope."),),
    "dlpack": (
        (
            "DLDeviceType ndarray_from_dlpack ndarray_from_numpy ndarray_to_dlpack_for_read "
            "ndarray_to_dlpack_for_write",
            "Use from_dlpack, from_numpy and to_dlpack_for_read of mx.npx.",
        ),
    ),
    "gluon.metric": (("one_hot predict_with_threshold", "Use npx.one_hot, or a comparison."),),
    "gluon.utils": (("split_rnn_params", "Recurrent layers split rnn_param as they load it."),),
    "initializer": (("RNNFused", "Give the layer its own i2h_weight_initializer and the like."),),
    "io.io": (("RandomSampler SequentialSampler ThreadedDataLoader", "Use mx.gluon.data."),),
    "kvstore.byteps": (("BytePS", _HOROVOD),),
    "kvstore.horovod": (("Horovod", _HOROVOD),),
    "kvstore.kvstore_server": (("KVStoreServer", _SERVERS),),
    "kvstore_server": (("KVStoreServer", _SERVERS),),
    "libinfo": (("find_conf_path", "It serves TVM's operators. Use find_lib_path."),),
    "library": (("MXlib compiled_with_gcc_cxx11_abi", "Write an mx.operator.CustomOp."),),
    "numpy_extension": (
        _BANDED,
        _DEFAULT_DTYPE,
        (
            "contrib_calibrate_entropy contrib_quantize contrib_quantize_v2 requantize "
            "intgemm_fully_connected intgemm_maxabsolute intgemm_prepare_data "
            "intgemm_prepare_weight intgemm_take_weight quantized_act quantized_conv "
            "quantized_elemwise_add quantized_elemwise_mul quantized_embedding quantized_flatten "
            f"quantized_fully_connected quantized_pooling {_QUANTIZED}",
            _QUANTIZE,
        ),
    ),
    "numpy_extension.image": (("random_resized_crop", _CROP),),
    "operator": (("get_all_registered_operators_grouped", "Use get_all_registered_operators."),),
    "profiler": (("set_kvstore_handle", _SERVERS),),
    "runtime": (("get_branch get_commit_hash", "Use importlib.metadata.version('mxrt')."),),
    "space": (
        (
            "ConfigSpace ConfigSpaces OtherOptionEntity OtherOptionSpace",
            "It tunes TVM's operators. Use dot and broadcast_add, which need no tuning.",
        ),
    ),
    "test_utils": (
        ("compare_optimizer_noise_seeded", "Use compare_optimizer."),
        ("create_2d_np_tensor", "Use create_2d_tensor and as_np_ndarray."),
    ),
    "util": (
        _DEFAULT_DTYPE,
        ("default_array dtype_from_number", "Use mx.np.array."),
        ("get_max_supported_compute_capability get_rtc_compile_opts", _BUILD),
        ("set_flush_denorms", "Leave it out, or clip tiny values with mx.np.where."),
        (
            "numpy_fallback wrap_ctx_to_device_func wrap_data_api_linalg_func "
            "wrap_data_api_statical_func wrap_sort_functions",
            _WRAPPERS,
        ),
    ),
    "ndarray:NDArray": (_ACTIVATIONS,),
    "optimizer:Optimizer": (("fused_step", "Define or call step or update."),),
    "symbol.numpy_extension.random": (("multinomial", "Use gluon.probability.Multinomial."),),
    "symbol:Symbol": (
        _ACTIVATIONS,
        ("get_inputs", "Use list_inputs and get_internals."),
        ("gradient", "Use backward on an executor."),
        ("has_dynamic_shape_op", "See whether infer_shape finds every shape."),
    ),
}

_LOADERS = "BboxLabelTransform ImageBboxDataLoader create_bbox_augment", _BOXES
_IMAGES = "ImageDataLoader create_image_augment", "Use gluon.data.DataLoader and its transforms."
_TRANSFORMS = (
    "ImageBboxCrop ImageBboxRandomCropWithConstraints ImageBboxRandomExpand "
    "ImageBboxRandomFlipLeftRight ImageBboxResize",
    _BOXES,
)
_UTILITIES = (
    "bbox_clip_xyxy bbox_crop bbox_flip bbox_iou bbox_random_crop_with_constraints bbox_resize "
    "bbox_translate bbox_xywh_to_xyxy bbox_xyxy_to_xywh",
    "Use those of GluonCV.",
)
ABSENT |= {
    "gluon.contrib.data.vision": (_LOADERS, _IMAGES),
    "gluon.contrib.data.vision.dataloader": (_LOADERS, _IMAGES),
    "gluon.contrib.data.vision.transforms": (_TRANSFORMS,),
    "gluon.contrib.data.vision.transforms.bbox": (_TRANSFORMS,),
    "gluon.contrib.data.vision.transforms.bbox.bbox": (_TRANSFORMS,),
    "gluon.contrib.data.vision.transforms.bbox.utils": (_UTILITIES,),
}

# These are installed with gluon.probability, which few programs import.
ABSENT_FROM_PROBABILITY: dict[str, Entries] = {
    "gluon.probability.distributions.utils": (
        ("digamma erf erfinv gammaln", "Use those of mx.npx."),
        (
            "cached_property constraint_check logit2prob prob2logit sample_n_shape_converter "
            "sum_right_most",
            "Use functools, npx.constraint_check, npx.sigmoid, np.log and np.sum.",
        ),
    ),
    "gluon.probability.constraint": (
        ("Cat Stack dependent_property is_dependent", "Subclass Constraint, and define holds."),
    ),
    "gluon.probability.transformation": (("domain_map", "Use biject_to or transform_to."),),
}
