(** * The terms of Monitor.v, evaluated
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Monitor Watch GoalProof.
Import ListNotations.
Local Open Scope Z_scope.

Lemma bytes_unsigned (ty : type) (n : Z) : bytes_of ty n mod 256 ^ size_of ty = n mod 256 ^ size_of ty.
Proof.
  assert (0 <= size_of ty) by now destruct ty. unfold bytes_of. rewrite Z.land_ones, Z.pow_mul_r by lia. apply Zmod_mod.
Qed.

Lemma wrap_numeric (ty : type) (n : Z) :
  numeric ty = true ->
  exists least, range_of ty = Some (least, 256 ^ size_of ty) /\ wrap ty n = (n - least) mod 256 ^ size_of ty + least.
Proof.
  intros number. assert (exists least, range_of ty = Some (least, 256 ^ size_of ty)) as [least range].
  { destruct ty; try discriminate; now eexists. }
  exists least. split; [exact range|]. unfold wrap. rewrite range.
  destruct (Z.leb_spec least n), (Z.ltb_spec n (least + 256 ^ size_of ty)); try reflexivity.
  rewrite Z.mod_small; cbn [andb]; lia.
Qed.

Lemma wrap_unsigned (ty : type) (n : Z) : numeric ty = true -> wrap ty n mod 256 ^ size_of ty = n mod 256 ^ size_of ty.
Proof. intros (least & _ & ->)%(wrap_numeric ty n). now rewrite Zplus_mod_idemp_l, Z.sub_add. Qed.

Lemma eval_as_unsigned (L : launch) (env : valuation) (ty : type) (value : term) (n : Z) :
  numeric ty = true -> eval L env value = wrap ty n -> eval L env (as_unsigned ty value) = n mod 256 ^ size_of ty.
Proof.
  intros number wraps. destruct (wrap_numeric ty n number) as (least & range & shifted). unfold as_unsigned.
  rewrite range.
  destruct least; cbn [Mod eval compute]; rewrite wraps; [|now apply wrap_unsigned..].
  now rewrite shifted, Z.sub_0_r, Z.add_0_r.
Qed.

Lemma in_numbered {A : Type} (all : list A) (number : nat) (x : A) :
  In (number, x) (numbered all) <-> nth_error all number = Some x.
Proof.
  enough (shifted : forall first number, In (number, x) (combine (seq first (length all)) all) <->
                                         (first <= number)%nat /\ nth_error all (number - first) = Some x).
  { unfold numbered. rewrite shifted, Nat.sub_0_r. intuition lia. }
  induction all as [|y rest IH]; intros first n; cbn [length seq combine In]; [now destruct (n - first)%nat|].
  rewrite IH, pair_equal_spec. destruct (n - first)%nat as [|m] eqn:gap; cbn [nth_error].
  - split; [intros [[<- <-]|[later _]]; [easy|lia]|]. intros [later [= <-]]. left. split; [lia|reflexivity].
  - replace (n - S first)%nat with m by lia. intuition lia.
Qed.

Lemma arrange_related {A B : Type} (related : A -> B -> Prop) position place signals shown notes kept :
  (forall x, (x < 7)%positive -> related (position x) (place x)) -> (forall s, related (signals s) (shown s)) ->
  (forall n, related (notes n) (kept n)) ->
  forall x, related (arrange position signals notes x) (arrange place shown kept x).
Proof. intros placed signalled noting x. do 5 (destruct x as [x|x|]; cbn [arrange]; auto; try now apply placed). Qed.

Lemma eval_instantiate {c : contract} {L : launch} :
  allowed c L -> forall (env actual : valuation) (known : positive -> option term) (t : term),
  (forall x u, known x = Some u -> eval L env u = actual x) ->
  forall u, instantiate c known t = Some u -> eval L env u = eval L actual t.
Proof.
  intros is_allowed env actual known t is_right u. unfold instantiate. destruct all_vars eqn:complete; [|discriminate].
  intros [= <-].
  rewrite eval_substitute by apply (eval_pinned is_allowed). apply (eval_agree _ _ _ _ _ complete). intros x.
  destruct (known x) eqn:found; [auto|discriminate].
Qed.
