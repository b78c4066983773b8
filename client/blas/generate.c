/* Writes the drop-in's entry points: every BLAS row of the table of operations, in every spelling.
 */
#include "client/blas/spellings.h"

#include <stdio.h>

struct signature {
    const struct op *op;
    enum type type;
    enum convention convention;
    int row;
    char stem[NAME_BYTES]; /* for the names of its helpers */
    const char *returns;
    const struct param *result; /* the param that is the function's value, if any */
};

/* An entry point names only what may come in registers: it would copy the rest out and back. */
enum list { DECLARATIONS, TYPES, WORDS, ENTRY_DECLARATIONS, ENTRY_NAMES };
enum { MOST_REGISTER_WORDS = 8 };

struct passing {
    const char *c_type, *member; /* of union word */
    bool is_real;
};

/* Fortran compilers disagree on how to return a complex number, so those names are left alone. */
static bool is_exported(const struct op *op, enum type type, enum convention convention)
{
    return op->names[type] && (convention == CBLAS || !routine_returns_complex(op, type));
}

static struct signature signature_of(const struct op *op, enum type type,
                                     enum convention convention)
{
    struct signature signature = {op, type, convention, (int)(op - ops), .returns = "void"};
    snprintf(signature.stem, sizeof signature.stem, "%s_%s",
             convention == CBLAS ? "cblas" : "fortran", op->names[type]);
    if ((op->traits & RETURNS_VALUE) && !routine_returns_complex(op, type)) {
        signature.result = &op->params[op->param_count - 1];
        enum type value = param_type(signature.result, type);
        signature.returns = value == F32 ? "float" : value == F64 ? "double" : "int64_t";
    }
    return signature;
}

static bool is_passed(const struct signature *signature, const struct param *param)
{
    bool is_layout = param->kind == P_CHOICE && param->index == V_LAYOUT;
    return param != signature->result && !(is_layout && signature->convention == FORTRAN);
}

static struct passing passing_of(const struct signature *signature, const struct param *param)
{
    if (signature->convention == CBLAS && !param_is_memory(param))
        return (struct passing){"int64_t", "integer"};
    if (signature->convention == CBLAS && param->kind == P_SCALAR) {
        if (param_type(param, signature->type) == F32)
            return (struct passing){"float", "f32", true};
        if (param_type(param, signature->type) == F64)
            return (struct passing){"double", "f64", true};
    }
    return (struct passing){"void *", "pointer"};
}

/*
 * Fortran passes each letter's length after the rest, and C callers often do not. So the entry
 * points leave the lengths undeclared, and calls made from words add them.
 */
static void print_list(const struct signature *signature, enum list list)
{
    const struct op *op = signature->op;
    int printed = 0, letters = 0, words = 0;
    printf("(");
    for (int i = 0; i < op->param_count; i++) {
        const struct param *param = &op->params[i];
        if (!is_passed(signature, param))
            continue;
        struct passing passing = passing_of(signature, param);
        if (list >= ENTRY_DECLARATIONS && !passing.is_real && ++words > MOST_REGISTER_WORDS)
            continue;
        letters += signature->convention == FORTRAN && param->kind == P_CHOICE;
        printf("%s", printed++ ? ", " : "");
        if (list == WORDS)
            printf("words[%d].%s", i, passing.member);
        else
            printf("%s %s", list == ENTRY_NAMES ? "" : passing.c_type,
                   list == TYPES ? "" : param->name);
    }
    while ((list == TYPES || list == WORDS) && letters--)
        printf(", %s", list == TYPES ? "size_t" : "1");
    printf(")");
}

static void print_call_from_words(const struct signature *signature)
{
    printf("\nstatic void call_%s(void *function, const union word *words)\n{\n    ",
           signature->stem);
    if (signature->result)
        printf("*(%s *)words[%d].pointer = ", signature->returns, signature->op->param_count - 1);
    printf("((%s (*)", signature->returns);
    print_list(signature, TYPES);
    printf(")function)");
    print_list(signature, WORDS);
    printf(";\n}\n");
}

static void print_gather(const struct signature *signature)
{
    const struct op *op = signature->op;
    printf("\nstatic %s gather_%s", signature->returns, signature->stem);
    print_list(signature, DECLARATIONS);
    printf("\n{\n");
    if (signature->result)
        printf("    %s result;\n", signature->returns);
    printf("    const union word words[] = {");
    for (const struct param *param = op->params; param < op->params + op->param_count; param++)
        if (is_passed(signature, param))
            printf("{.%s = %s}, ", passing_of(signature, param).member, param->name);
        else
            printf("{%s}, ", param == signature->result ? "&result" : "NULL");
    printf("};\n    dispatch(&ops[%d], %d, words);\n%s}\n", signature->row, signature->type,
           signature->result ? "    return result;\n" : "");
}

/* Only its lower half is read, since the width is not known here. */
static void print_factor(const struct signature *signature, const char *count)
{
    printf(" * %s%s", signature->convention == CBLAS ? "(uint32_t)" : "*(uint32_t *)", count);
}

/* The product of the counts, in which the order of a square matrix comes twice. */
static void print_work(const struct signature *signature)
{
    const struct op *op = signature->op;
    printf("UINT64_C(%d)", op->traits & LEVEL_3 ? 1 : 0);
    for (int i = 0; (op->traits & LEVEL_3) && i < op->param_count; i++) {
        const struct param *param = &op->params[i];
        if (param->kind == P_COUNT || param->is_triangle) {
            print_factor(signature, param->is_triangle ? "n" : param->name);
        } else if (param->form == F_SIDED) {
            print_factor(signature, signature->convention == CBLAS
                                        ? "((int)side == GPUC_LEFT ? m : n)"
                                        : "((*(char *)side | ' ') == 'l' ? m : n)");
        }
    }
}

static void print_entry(const struct signature *signature, int spelling)
{
    char name[NAME_BYTES];
    const char *stem = signature->stem;
    spell(name, &spellings[spelling], signature->op, signature->type);
    printf("\n__asm__(\".symver enter%d_%s, %s@GPUBLAS\");\n", spelling, stem, name);
    printf("%s enter%d_%s", signature->returns, spelling, stem);
    print_list(signature, ENTRY_DECLARATIONS);
    printf("\n{\n    typeof(&enter%d_%s) next =\n", spelling, stem);
    printf("        route(&routines[%d][%d], %d, __builtin_return_address(0), ", signature->row,
           signature->type, spelling);
    print_work(signature);
    printf(", gather_%s);\n    __attribute__((musttail)) return next", stem);
    print_list(signature, ENTRY_NAMES);
    printf(";\n}\n");
}

static void print_functions(const struct signature *signature)
{
    print_call_from_words(signature);
    print_gather(signature);
    for (int spelling = 0; spelling < SPELLINGS; spelling++)
        if (spellings[spelling].convention == signature->convention)
            print_entry(signature, spelling);
}

static void print_table_item(const struct signature *signature)
{
    printf("    [%d][%d].call[%d] = call_%s,\n", signature->row, signature->type,
           signature->convention, signature->stem);
}

static void print_each(void (*print)(const struct signature *))
{
    for (const struct op *op = ops; op < ops + op_count; op++)
        for (enum type type = F32; op->action == DO_BLAS && type <= C128; type++)
            for (enum convention convention = FORTRAN; convention < CONVENTIONS; convention++)
                if (is_exported(op, type, convention)) {
                    struct signature signature = signature_of(op, type, convention);
                    print(&signature);
                }
}

int main(void)
{
    printf("#include \"client/blas/entry.h\"\n");
    print_each(print_functions);
    printf("\nstruct routine routines[][BLAS_TYPES] = {\n");
    print_each(print_table_item);
    printf("};\n");
    return 0;
}
