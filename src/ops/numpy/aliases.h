#pragma once

#include <string_view>

namespace mxrt::ops {

/// The operators of mx.np and mx.npx that are classic ones under another name, as classic=other.
constexpr std::string_view kNumpyAliases =
    " abs=_npi_absolute abs=_npi_abs arccos=_npi_arccos arccosh=_npi_arccosh arcsin=_npi_arcsin "
    "arcsinh=_npi_arcsinh arctan=_npi_arctan arctanh=_npi_arctanh cbrt=_npi_cbrt ceil=_npi_ceil "
    "cos=_npi_cos cosh=_npi_cosh degrees=_npi_degrees exp=_npi_exp expm1=_npi_expm1 fix=_npi_fix "
    "floor=_npi_floor log=_npi_log log10=_npi_log10 log1p=_npi_log1p log2=_npi_log2 "
    "radians=_npi_radians reciprocal=_npi_reciprocal rint=_npi_rint "
    "sign=_npi_sign sin=_npi_sin sinh=_npi_sinh sqrt=_npi_sqrt square=_npi_square tan=_npi_tan "
    "tanh=_npi_tanh trunc=_npi_trunc "
    "_zeros=_npi_zeros _ones=_npi_ones _full=_npi_full _arange=_npi_arange _linspace=_npi_linspace "
    "repeat=_np_repeat Custom=_npi_Custom argsort=_npi_argsort sort=_npi_sort Cast=_npi_cast "
    "_contrib_boolean_mask=_npi_boolean_mask clip=_npi_clip _copyto=_npi_copyto "
    "_cvimdecode=_npi_cvimdecode _cvimread=_npi_cvimread _cvimresize=_npi_cvimresize "
    "_linalg_det=_npi_det _linalg_inverse=_npi_inv _linalg_slogdet=_npi_slogdet "
    "_linalg_potrf=_npi_cholesky expand_dims=_npi_expand_dims gather_nd=_npi_gather_nd "
    "_histogram=_npi_histogram _random_randint=_npi_random_randint _shuffle=_npi_shuffle "
    "_rnn_param_concat=_npi_rnn_param_concat _scatter_set_nd=_npi_scatter_set_nd slice=_npi_slice "
    "_slice_assign=_npi_slice_assign _slice_assign_scalar=_npi_slice_assign_scalar "
    "_split_v2=_npi_split _split_v2=_npi_dsplit stack=_npi_stack SwapAxis=_npi_swapaxes "
    "take=_npi_take tile=_npi_tile "
    "Activation=_npx_activation _contrib_arange_like=_npx_arange_like batch_dot=_npx_batch_dot "
    "Flatten=_npx_batch_flatten BatchNorm=_npx_batch_norm Cast=_npx_cast "
    "Convolution=_npx_convolution Deconvolution=_npx_deconvolution Dropout=_npx_dropout "
    "Embedding=_npx_embedding erf=_npx_erf erfinv=_npx_erfinv FullyConnected=_npx_fully_connected "
    "gamma=_npx_gamma gammaln=_npx_gammaln gather_nd=_npx_gather_nd LayerNorm=_npx_layer_norm "
    "LeakyReLU=_npx_leaky_relu log_softmax=_npx_log_softmax one_hot=_npx_one_hot pick=_npx_pick "
    "_contrib_MultiBoxDetection=_npx_multibox_detection _contrib_MultiBoxPrior=_npx_multibox_prior "
    "_contrib_MultiBoxTarget=_npx_multibox_target Pooling=_npx_pooling relu=_npx_relu "
    "reshape_like=_npx_reshape_like RNN=_npx_rnn ROIPooling=_npx_roi_pooling "
    "SequenceMask=_npx_sequence_mask shape_array=_npx_shape_array sigmoid=_npx_sigmoid "
    "slice=_npx_slice smooth_l1=_npx_smooth_l1 softmax=_npx_softmax topk=_npx_topk "
    // These are new in MXNet 2.0.
    "add_n=_npx_add_n _contrib_BatchNormWithReLU=_npx_batch_norm_with_relu "
    "_contrib_bipartite_matching=_npx_bipartite_matching _contrib_box_decode=_npx_box_decode "
    "_contrib_box_encode=_npx_box_encode _contrib_box_iou=_npx_box_iou "
    "_contrib_box_nms=_npx_box_nms broadcast_greater=_npx_broadcast_greater "
    "broadcast_like=_npx_broadcast_like CTCLoss=_npx_ctc_loss "
    "_contrib_DeformableConvolution=_npx_deformable_convolution GroupNorm=_npx_group_norm "
    "InstanceNorm=_npx_instance_norm "
    "_contrib_ModulatedDeformableConvolution=_npx_modulated_deformable_convolution norm=_npx_norm "
    "Pad=_npx_pad _contrib_round_ste=_npx_round_ste _contrib_sign_ste=_npx_sign_ste "
    "SequenceLast=_npx_sequence_last SequenceReverse=_npx_sequence_reverse "
    "SliceChannel=_npx_slice_channel slice_like=_npx_slice_like softsign=_npx_softsign "
    "BlockGrad=_npx_stop_gradient _contrib_SyncBatchNorm=_npx_sync_batch_norm "
    "_random_poisson=_npx_scalar_poisson _sample_poisson=_npx_tensor_poisson "
    "_contrib_interleaved_matmul_encdec_qk=_npx_interleaved_matmul_encdec_qk "
    "_contrib_interleaved_matmul_encdec_valatt=_npx_interleaved_matmul_encdec_valatt "
    "_contrib_interleaved_matmul_selfatt_qk=_npx_interleaved_matmul_selfatt_qk "
    "_contrib_interleaved_matmul_selfatt_valatt=_npx_interleaved_matmul_selfatt_valatt ";

}  // namespace mxrt::ops
