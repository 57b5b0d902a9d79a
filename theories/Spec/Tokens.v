(** * What is known of a value while a block folds
    Not trusted. A token is a number that follows from a thread's position, a term in the block's size, or a part of
    the fold: some of its terms added up, or the best of what some threads have fed in. search/network mirrors this
    file. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge.
Import ListNotations.
Local Open Scope Z_scope.

(** Marks in ascending order, each with a coefficient. A mark stands for the sum of the terms before it. *)
Definition form : Set := list (Z * Z).

Inductive token : Set :=
| Unknown
| Number (n : Z)
| Size (shift divisor : Z)             (** the block's size plus [shift], over [divisor] *)
| AtLeast (size : Z) | Below (size : Z) (** whether the block's size is *)
| Sum (held : type) (n : Z) (f : form) (** a value of type [held] that wraps as [n] plus [f] does *)
| Best (held : type) (ranks : Z)       (** one that wraps to the best of what these threads have fed in, a bit each *)
| Prefers (first second : Z).          (** one only if the second [Best] is as good, and zero only if the first is *)

(** The blocks whose size is a multiple of [pace] between two bounds. Where that [varies], no mark is past the size. *)
Record sizes : Set := Sizes { smallest : Z; largest : Z; pace : Z; varies : bool }.

Definition push (mark weight : Z) (f : form) : form := match weight with 0 => f | _ => (mark, weight) :: f end.

Fixpoint plus (f : form) : form -> form :=
  match f with
  | [] => fun g => g
  | (a, p) :: f' =>
      fix onto (g : form) : form :=
        match g with
        | [] => f
        | (b, q) :: g' =>
            match a ?= b with Lt => (a, p) :: plus f' g | Eq => push a (p + q) (plus f' g')
              | Gt => (b, q) :: onto g' end
        end
  end.

Definition minus (f g : form) : form := plus f (map (fun entry => (fst entry, - snd entry)) g).

Definition token_eq_dec (a b : token) : {a = b} + {a <> b}.
Proof. pose proof Z.eq_dec. pose proof type_eq_dec. repeat decide equality. Defined.

Section Tokens.
(** The type of the fold, and whether a greater value is a better one. *)
Variables (ty : type) (rises : bool) (among : sizes).

Definition modulus : Z := match range_of ty with Some (_, count) => count | None => 0 end.
Definition worst : Z :=
  match range_of ty with Some (least, count) => if rises then least else least + count - 1 | None => 0 end.

Definition sized (shift divisor : Z) : token :=
  let n := (smallest among + shift) / divisor in
  if n =? (largest among + shift) / divisor then Number n else Size shift divisor.

Definition at_least (size : Z) : token :=
  if size <=? smallest among then Number 1 else if largest among <? size then Number 0 else AtLeast size.

Definition negate (a : token) : token :=
  match a with
  | Number n => Number (Z.b2z (negb (truthy n)))
  | AtLeast size => Below size | Below size => AtLeast size
  | Prefers first second => Prefers second first
  | _ => Unknown
  end.

Definition as_sum (a : token) : option (Z * form) :=
  match a with Number n => Some (n, []) | Sum _ n f => Some (n, f) | _ => None end.

Definition as_best (a : token) : option Z :=
  match a with
  | Number n => if n =? worst then Some 0 else None
  | Best held ranks => if type_beq held ty then Some ranks else None
  | _ => None
  end.

Definition less (a b : token) : token :=
  match a, b with
  | Number n, Size shift divisor => at_least ((n + 1) * divisor - shift)
  | Size shift divisor, Number n => negate (at_least (n * divisor - shift))
  | _, _ => match as_best a, as_best b with
            | Some p, Some q => if rises then Prefers p q else Prefers q p
            | _, _ => Unknown
            end
  end.

Definition both (a b : token) : token :=
  match a, b with
  | Number n, other | other, Number n => if truthy n then negate (negate other) else Number 0
  | _, _ => Unknown
  end.

Definition add (a b : token) : token :=
  match a, b with
  | Size shift divisor, Number n | Number n, Size shift divisor => Size (shift + n * divisor) divisor
  | _, _ => match as_sum a, as_sum b with Some (m, f), Some (n, g) => Sum Integer (m + n) (plus f g)
    | _, _ => Unknown end
  end.

Definition opposite (a : token) : token :=
  match a with Number n => Number (- n) | Sum _ n f => Sum Integer (- n) (minus [] f) | _ => Unknown end.

Definition bit_length (n : Z) : Z := compute (fun _ _ => 0) OpBitLength n 0 0.

Definition operate (op : operator) (a b : token) : token :=
  match op, a, b with
  | OpInitial _ _, _, _ | OpIf, _, _ | OpFloat _ _, _, _ => Unknown
  | _, Number m, Number n => Number (compute (fun _ _ => 0) op m n 0)
  | OpAdd, _, _ => add a b
  | OpSub, _, _ => add a (opposite b)
  | OpDiv, Size shift divisor, Number (Zpos n) => sized shift (divisor * Zpos n)
  | OpMod, Sum _ n f, Number m => if m =? modulus then Sum Integer n f else Unknown
  | OpBitLength, Size shift 1, _ =>
      let n := bit_length (smallest among + shift) in
      if n =? bit_length (largest among + shift) then Number n else Unknown
  | OpLess, _, _ => less a b
  | OpAtMost, _, _ => negate (less b a)
  | OpNot, _, _ => negate a
  | OpAnd, _, _ => both a b
  | OpOr, _, _ => negate (both (negate a) (negate b))
  | _, _, _ => Unknown
  end.

Definition keeps (other : type) : bool :=
  match other with Integer => true | Bool => false | _ => size_of ty <=? size_of other end.

Definition cast (other : type) (a : token) : token :=
  match a with
  | Number n => Number (wrap other n)
  | Size shift divisor =>
      let inside n := wrap other ((n + shift) / divisor) =? (n + shift) / divisor in
      if inside (smallest among) && inside (largest among) then a else Unknown
  | Sum _ n f => if keeps other then Sum other n f else Unknown
  | Best _ ranks => if keeps other then Best other ranks else Unknown
  | _ => a
  end.

Definition fits (held : type) (a : token) : bool :=
  type_beq held Integer ||
  match a with Number n => wrap held n =? n | Sum other _ _ | Best other _ => type_beq held other | _ => false end.

(** A form is zero in a block of at most [size] threads. *)
Definition vanishes (size : Z) (f : form) : bool :=
  match f with
  | [] => true
  | _ => varies among && forallb (fun entry => size <=? fst entry) f && (fold_right (fun e n => snd e + n) 0 f =? 0)
  end.

(** The token [a], if it says no more than [b] in a block of fewer than [size] threads. *)
Definition padded (size : Z) (a b : token) : token :=
  let most := (size - 1) / pace among * pace among in
  match a, as_sum b, as_best a, as_best b with
  | Sum held m f, Some (n, g), _, _ => if fits held b && (m =? n) && vanishes most (minus f g) then a else Unknown
  | _, _, Some p, Some q => if Z.land (Z.lxor p q) (Z.ones most) =? 0 then Best ty p else Unknown
  | _, _, _, _ => Unknown
  end.

Definition choose (condition yes no : token) : token :=
  if token_eq_dec yes no then yes else
  match condition with
  | AtLeast size => padded size yes no
  | Below size => padded size no yes
  | Prefers first second =>
      match as_best yes, as_best no with
      | Some p, Some q => if (p =? second) && (q =? first) then Best ty (Z.lor first second) else Unknown
      | _, _ => Unknown
      end
  | _ => Unknown
  end.

Fixpoint token_of (inputs vars : positive -> token) (t : term) : token :=
  match t with
  | Const n => Number n
  | Var x => vars x
  | Input i => inputs i
  | Apply OpIf a b c =>
      match token_of inputs vars a with
      | Number n => if truthy n then token_of inputs vars b else token_of inputs vars c
      | condition => choose condition (token_of inputs vars b) (token_of inputs vars c)
      end
  | Apply op a b _ => operate op (token_of inputs vars a) (token_of inputs vars b)
  end.
End Tokens.
