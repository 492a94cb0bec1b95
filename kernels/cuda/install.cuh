/* Puts the kernels in the op table. The build joins the .cu files into one translation unit, with this file last. Each
 * op is the static function of its name, so an op that has no kernel is a compile error. */

void install_kernels(Ops *ops)
{
    size_t width = ops->extent.width;
    need_scratch(ops, BANDS_MAX * width * sizeof(real_t));    /* column_sums.cu: the bands */
    need_scratch(ops, padded_stride(width) * sizeof(real_t)); /* matmul.cu: one row of sums */
    ops->prepared_size = prepared_size;
#define INSTALL(kind, entry, ...) ops->entry = entry;
    REAL_OP_LIST(INSTALL)
}
