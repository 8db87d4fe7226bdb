//! `#[derive(Encoder)]`, which the `sinter` crate exports.

use proc_macro::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DataStruct, DeriveInput, Fields, parse_macro_input, parse_quote};

/// Maps a struct with named fields to a row, or to a SQL struct within one. Fields are matched by name.
#[proc_macro_derive(Encoder)]
pub fn derive_encoder(input: TokenStream) -> TokenStream {
    let DeriveInput { ident, mut generics, data, .. } = parse_macro_input!(input);
    let Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) = data else {
        return syn::Error::new(ident.span(), "an Encoder must be a struct with named fields")
            .into_compile_error()
            .into();
    };
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(::sinter::Encoder)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let members: Vec<_> = fields.named.iter().filter_map(|field| field.ident.as_ref()).collect();
    let names: Vec<_> = members.iter().map(|member| member.unraw().to_string()).collect();
    let types: Vec<_> = fields.named.iter().map(|field| &field.ty).collect();
    let positions: Vec<_> = (0..members.len()).collect();
    let code = quote! {
        impl #parameters ::sinter::FromValue for #ident #arguments #bounds {
            fn check(data_type: &::sinter::DataType) -> ::sinter::Result<()> {
                #(::sinter::derived::check_field::<#types>(data_type, #names)?;)*
                ::sinter::Result::Ok(())
            }

            #[inline(always)]
            fn from_value(value: ::sinter::Value<'_>) -> ::sinter::Result<Self> {
                ::sinter::Result::Ok(Self { #(#members: ::sinter::derived::field(value, #positions, #names)?),* })
            }
        }

        // SAFETY: the fields are declared and encoded in one order, each by its own encoder.
        unsafe impl #parameters ::sinter::Encoder for #ident #arguments #bounds {
            const SHAPE: ::sinter::derived::Shape = ::sinter::derived::Shape::Named;

            fn data_type() -> ::sinter::DataType {
                ::sinter::DataType::Struct([#(::sinter::derived::declare::<#types>(#names)),*].into())
            }

            #[inline(always)]
            fn encode<'arena>(&self, slot: ::sinter::derived::Slot<'arena, '_>) -> ::sinter::derived::Encoded<'arena> {
                slot.record(&[#(::sinter::Encoder::encode_field(&self.#members, slot.field(#positions))?),*])
            }
        }
    };
    code.into()
}
