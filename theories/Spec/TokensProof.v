(** * Tokens are right about values
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Totals.
From Cuq Require Export Tokens.
Import ListNotations.
Local Open Scope Z_scope.

Lemma wraps_alike (ty : type) (m n : Z) : wrap ty m = wrap ty n <-> (modulus ty | m - n).
Proof.
  unfold modulus. rewrite !wrap_mod. destruct (range_of ty) as [[least count]|] eqn:range.
  2: { split; [intros ->; exists 0|intros [q ?]]; lia. }
  assert (count <> 0) by (destruct ty; try discriminate; now injection range as <- <-). split.
  - rewrite !Z.mod_eq by easy. exists ((m - least) / count - (n - least) / count). lia.
  - intros [q apart]. replace (m - least) with (n - least + q * count) by lia. now rewrite Z.mod_add.
Qed.

Lemma wrap_twice (ty : type) (n : Z) : wrap ty (wrap ty n) = wrap ty n.
Proof. apply wrap_typed, wrap_has_type. Qed.

Lemma keeps_wrap (ty other : type) (n : Z) :
  0 < size_of ty -> keeps ty other = true -> wrap ty (wrap other n) = wrap ty n.
Proof.
  intros sized kept. apply wraps_alike, (Z.divide_trans _ (modulus other)); [|apply wraps_alike, wrap_twice].
  destruct ty, other; try discriminate; now apply Z.mod_divide.
Qed.

(** One block of one run: its size, the sum of the terms before each mark, and what each thread feeds in. *)
Class folding : Type := {
  fold_type : type; rising : bool; threads : Z; before_mark : Z -> Z; feeds : Z -> Z -> Prop;
  fold_sized : 0 < size_of fold_type;
  feeds_once : forall r v w, feeds r v -> feeds r w -> v = w }.

Section Meaning.
Context {now : folding}.
Local Notation ty := fold_type.

Definition weigh : form -> Z := total (fun entry => snd entry * before_mark (fst entry)).

Definition no_better (v w : Z) : Prop := if rising then v <= w else w <= v.

Definition is_best (ranks v : Z) : Prop :=
  has_type ty v /\
  (forall r, 0 <= r < threads -> Z.testbit ranks r = true -> exists w, feeds r w /\ no_better w v) /\
  (v = worst ty rising \/ exists r, 0 <= r < threads /\ Z.testbit ranks r = true /\ feeds r v).

Definition means (a : token) (v : Z) : Prop :=
  match a with
  | Unknown => True
  | Number n => v = n
  | Size shift divisor => 0 < divisor /\ v = (threads + shift) / divisor
  | AtLeast size => v = Z.b2z (size <=? threads)
  | Below size => v = Z.b2z (negb (size <=? threads))
  | Sum held n f => has_type held v /\ (modulus ty | v - n - weigh f)
  | Best held ranks => has_type held v /\ is_best ranks (wrap ty v)
  | Prefers first second =>
      exists p q, is_best first p /\ is_best second q /\ (v = 1 /\ no_better p q \/ v = 0 /\ no_better q p)
  end.

Record is_among (s : sizes) : Prop := {
  between : smallest s <= threads <= largest s;
  paced : 0 < pace s /\ (pace s | threads);
  capped : varies s = true -> forall mark, threads <= mark -> before_mark mark = before_mark threads }.

Lemma weigh_plus (f g : form) : weigh (plus f g) = weigh f + weigh g.
Proof.
  unfold weigh. revert g. induction f as [|[a p] f IHf]; [reflexivity|]. induction g as [|[b q] g IHg]; [cbn; lia|].
  cbn [plus] in *. destruct (Z.compare_spec a b) as [<-| |].
  - transitivity ((p + q) * before_mark a + weigh (plus f g)); [now destruct (p + q)|].
    unfold weigh. rewrite IHf. cbn [total fst snd]. lia.
  - cbn [total fst snd]. rewrite IHf. cbn [total fst snd]. lia.
  - cbn [total fst snd] in *. rewrite IHg. lia.
Qed.

Lemma weigh_minus (f g : form) : weigh (minus f g) = weigh f - weigh g.
Proof. unfold minus. rewrite weigh_plus. unfold weigh. induction g; cbn [map total fst snd]; lia. Qed.

Lemma worst_is_worst : has_type ty (worst ty rising) /\ forall v, has_type ty v -> no_better (worst ty rising) v.
Proof. pose proof fold_sized. unfold no_better, has_type, worst. destruct ty, rising; cbn in *; split; lia. Qed.

Lemma best_unique {ranks p q : Z} : is_best ranks p -> is_best ranks q -> p = q.
Proof.
  enough (half : forall v w, is_best ranks v -> is_best ranks w -> no_better v w).
  { intros first second. pose proof (half _ _ first second). pose proof (half _ _ second first).
    unfold no_better in *. destruct rising; lia. }
  intros v w (_ & _ & [->|(r & inside & named & fed)]) (typed & all & _); [now apply worst_is_worst|].
  destruct (all r inside named) as (other & also & ordered). now rewrite (feeds_once _ _ _ fed also).
Qed.

Lemma best_of_both {first second p q : Z} :
  is_best first p -> is_best second q -> no_better p q -> is_best (Z.lor first second) q.
Proof.
  intros (_ & beaten & _) (typed & all & own) ordered. split; [exact typed|split].
  - intros r inside. rewrite Z.lor_spec. intros [named|named]%orb_prop; [|auto].
    destruct (beaten r inside named) as (w & fed & worse). exists w. unfold no_better in *. destruct rising; split;
      easy || lia.
  - destruct own as [|(r & inside & named & fed)]; [now left|right]. exists r.
    now rewrite Z.lor_spec, named, orb_true_r.
Qed.

Lemma as_best_sound {a : token} {v ranks : Z} : means a v -> as_best ty rising a = Some ranks -> is_best ranks v.
Proof.
  destruct a; try discriminate; cbn [means as_best].
  - intros ->. destruct (Z.eqb_spec n (worst ty rising)) as [->|]; intros [= <-].
    split; [apply worst_is_worst|]. split; [intros r _; now rewrite Z.bits_0|now left].
  - intros [typed best]. destruct type_beq eqn:same; intros [= <-]. apply internal_type_dec_bl in same as ->.
    now rewrite wrap_typed in best.
Qed.

Lemma best_means {ranks v : Z} : is_best ranks v -> means (Best ty ranks) v.
Proof. intros best. split; [apply best|]. rewrite wrap_typed; [exact best|apply best]. Qed.

Lemma as_sum_sound {a : token} {v n : Z} {f : form} :
  means a v -> as_sum a = Some (n, f) -> (modulus ty | v - n - weigh f).
Proof. destruct a; intros meant [= <- <-]; [exists 0; cbn in *; lia|apply meant]. Qed.

Lemma negate_sound {a : token} {v : Z} : means a v -> means (negate a) (Z.b2z (negb (truthy v))).
Proof.
  destruct a; cbn [means negate]; try easy; try (intros ->; now rewrite ?truthy_b2z, ?negb_involutive).
  intros (p & q & first_best & second_best & order). exists q, p. destruct order as [[-> ?]|[-> ?]]; auto.
Qed.

Lemma both_sound {a b : token} {v w : Z} : means a v -> means b w -> means (both a b) (Z.b2z (truthy v && truthy w)).
Proof.
  assert (half : forall n other u, means other u ->
                 means (if truthy n then negate (negate other) else Number 0) (Z.b2z (truthy n && truthy u))).
  { intros n other u meant%negate_sound%negate_sound. rewrite truthy_b2z, negb_involutive in meant.
    now destruct (truthy n). }
  intros first second. destruct a; [| rewrite first; now apply half |..];
    (destruct b; try exact I; rewrite second, andb_comm; now apply half).
Qed.

Lemma add_sound {a b : token} {v w : Z} : means a v -> means b w -> means (add a b) (v + w).
Proof.
  intros first second.
  assert (sums : means match as_sum a, as_sum b with
                       | Some (m, f), Some (n, g) => Sum Integer (m + n) (plus f g) | _, _ => Unknown end (v + w)).
  { destruct (as_sum a) as [[m f]|] eqn:left, (as_sum b) as [[n g]|] eqn:right; try exact I. split; [exact I|].
    destruct (as_sum_sound first left) as [p ?], (as_sum_sound second right) as [q ?]. rewrite weigh_plus.
    exists (p + q). lia. }
  destruct a, b; try exact sums; cbn [add means] in *; (split; [easy|]); rewrite Z.add_assoc, Z.div_add; lia.
Qed.

Lemma opposite_sound {a : token} {v : Z} : means a v -> means (opposite a) (- v).
Proof.
  destruct a; try easy; cbn [means opposite]; [lia|]. intros [_ [q ?]]. split; [exact I|]. rewrite weigh_minus.
  exists (- q). change (weigh []) with 0. lia.
Qed.

Lemma fits_sound {held : type} {a : token} {v : Z} : fits held a = true -> means a v -> has_type held v.
Proof.
  intros [->%internal_type_dec_bl|typed]%orb_prop; [easy|]. destruct a; try discriminate.
  2, 3: apply internal_type_dec_bl in typed as ->; now intros [].
  intros ->. apply Z.eqb_eq in typed as <-. apply wrap_has_type.
Qed.

Context {s : sizes}.
Hypothesis inside : is_among s.

Lemma at_least_sound (size : Z) : means (at_least s size) (Z.b2z (size <=? threads)).
Proof.
  pose proof (between _ inside). unfold at_least.
  destruct (Z.leb_spec size (smallest s)), (Z.ltb_spec (largest s) size); cbn [means];
    destruct (Z.leb_spec size threads); easy || lia.
Qed.

Lemma size_between (shift : Z) {divisor : Z} :
  0 < divisor -> (smallest s + shift) / divisor <= (threads + shift) / divisor <= (largest s + shift) / divisor.
Proof. pose proof (between _ inside). split; apply Z.div_le_mono; lia. Qed.

Lemma sized_sound (shift : Z) {divisor : Z} :
  0 < divisor -> means (sized s shift divisor) ((threads + shift) / divisor).
Proof.
  intros positive. pose proof (size_between shift positive) as squeezed. unfold sized.
  destruct (Z.eqb_spec ((smallest s + shift) / divisor) ((largest s + shift) / divisor)) as [same|]; [|easy].
  rewrite same in *. now apply Z.le_antisymm.
Qed.

Lemma less_sound {a b : token} {v w : Z} : means a v -> means b w -> means (less ty rising s a b) (Z.b2z (v <? w)).
Proof.
  intros first second.
  assert (bests : means match as_best ty rising a, as_best ty rising b with
                        | Some p, Some q => if rising then Prefers p q else Prefers q p | _, _ => Unknown end
                        (Z.b2z (v <? w))).
  { destruct (as_best ty rising a) eqn:left, (as_best ty rising b) eqn:right; try exact I.
    apply (as_best_sound first) in left. apply (as_best_sound second) in right.
    destruct rising eqn:way; [exists v, w|exists w, v]; do 2 (split; [assumption|]); unfold no_better; rewrite way;
      destruct (Z.ltb_spec v w); cbn; lia. }
  assert (reaches : forall n m d, 0 < d -> (n <=? (threads + m) / d) = (n * d - m <=? threads)).
  { clear. intros n m d positive. apply eq_true_iff_eq. rewrite !Z.leb_le.
    pose proof (Z.div_mod (threads + m) d ltac:(lia)). pose proof (Z.mod_pos_bound (threads + m) d positive). nia. }
  destruct a, b; try exact bests; cbn [less means] in *.
  - destruct second as [positive ->]. subst. replace (n <? _) with (n + 1 <=? (threads + shift) / divisor).
    + rewrite reaches by easy. apply at_least_sound.
    + apply eq_true_iff_eq. rewrite Z.leb_le, Z.ltb_lt. lia.
  - destruct first as [positive ->]. subst. rewrite Z.ltb_antisym, reaches, <- (truthy_b2z (_ <=? _)) by easy.
    apply negate_sound, at_least_sound.
Qed.

Lemma bit_length_grows {m n : Z} : m <= n -> bit_length m <= bit_length n.
Proof.
  assert (logs : forall p, bit_length (Zpos p) = Z.log2 (Zpos p) + 1) by (intros []; cbn; lia).
  intros ordered. pose proof (Z.log2_le_mono _ _ ordered). destruct m, n; try easy; try lia. rewrite !logs. lia.
Qed.

Lemma operate_sound (memory : Z -> Z -> Z) (op : operator) {a b : token} {v w : Z} (u : Z) :
  means a v -> means b w -> means (operate ty rising s op a b) (compute memory op v w u).
Proof.
  intros first second.
  assert (general : means match op with
    | OpAdd => add a b | OpSub => add a (opposite b) | OpLess => less ty rising s a b
    | OpAtMost => negate (less ty rising s b a) | OpNot => negate a | OpAnd => both a b
    | OpOr => negate (both (negate a) (negate b)) | _ => Unknown end (compute memory op v w u)).
  { destruct op; try exact I; cbn [compute]; auto using add_sound, less_sound, negate_sound, both_sound.
    - now apply add_sound, opposite_sound.
    - rewrite Z.leb_antisym, <- (truthy_b2z (w <? v)). now apply negate_sound, less_sound.
    - pose proof (negate_sound (both_sound (negate_sound first) (negate_sound second))) as meant.
      now rewrite !truthy_b2z, negb_andb, !negb_involutive in meant. }
  destruct op, a; try exact general; try (destruct b; try exact general; cbn [means] in first, second; now subst).
  - destruct b as [|[|n|]| | | | | |]; try exact I. destruct first as [positive ->]. rewrite second.
    cbn [compute]. rewrite Z.div_div by lia. apply sized_sound. lia.
  - destruct b as [|m| | | | | |]; try exact I. cbn [operate compute]. rewrite second.
    destruct (Z.eqb_spec m (modulus ty)) as [->|]; [|exact I]. destruct first as [_ [q ?]]. split; [exact I|].
    exists (q - v / modulus ty). pose proof (Z_div_mod_eq_full v (modulus ty)). lia.
  - destruct divisor as [|[| |]|]; try exact I. destruct first as [_ ->]. rewrite Z.div_1_r. cbn [operate].
    destruct (Z.eqb_spec (bit_length (smallest s + shift)) (bit_length (largest s + shift))) as [same|]; [|exact I].
    pose proof (between _ inside). change (bit_length (threads + shift) = bit_length (smallest s + shift)).
    apply Z.le_antisymm; [rewrite same|]; apply bit_length_grows; lia.
Qed.

Lemma cast_sound (other : type) {a : token} {v : Z} : means a v -> means (cast ty s other a) (wrap other v).
Proof.
  assert (bit : forall b, wrap other (Z.b2z b) = Z.b2z b) by (now destruct other, b).
  destruct a; cbn [means cast]; try easy; try (intros ->; now rewrite ?bit).
  - intros [positive ->]. destruct (_ && _) eqn:ends; [|exact I]. split; [easy|]. apply wrap_typed.
    apply andb_prop in ends as [low%Z.eqb_eq high%Z.eqb_eq]. pose proof (size_between shift positive) as squeezed.
    rewrite <- low, <- high in squeezed. revert squeezed.
    generalize (wrap_has_type other ((smallest s + shift) / divisor))
      (wrap_has_type other ((largest s + shift) / divisor)).
    unfold has_type. destruct (range_of other) as [[]|]; lia.
  - intros [_ [q ?]]. destruct keeps eqn:kept; [|exact I]. split; [apply wrap_has_type|].
    destruct (proj1 (wraps_alike _ _ _) (keeps_wrap _ _ v fold_sized kept)) as [p ?]. exists (p + q). lia.
  - intros [_ best]. destruct keeps eqn:kept; [|exact I]. split; [apply wrap_has_type|].
    now rewrite (keeps_wrap _ _ v fold_sized kept).
  - intros (p & q & first_best & second_best & order). exists p, q.
    destruct order as [[-> ?]|[-> ?]]; [rewrite (bit true : wrap other 1 = 1)|rewrite wrap_zero]; auto.
Qed.

Lemma vanishes_sound {size : Z} {f : form} : vanishes s size f = true -> threads <= size -> weigh f = 0.
Proof.
  destruct f as [|first rest]; [easy|]. cbn [vanishes]. generalize (first :: rest).
  intros f [[flat beyond]%andb_prop balanced%Z.eqb_eq]%andb_prop small.
  enough (weigh f = fold_right (fun e n => snd e + n) 0 f * before_mark threads) by lia. clear balanced. unfold weigh.
  induction f as [|e f IH]; [reflexivity|]. apply andb_prop in beyond as [far%Z.leb_le others].
  cbn [total fold_right]. rewrite (IH others), (capped _ inside flat (fst e)); lia.
Qed.

Lemma padded_sound {size v : Z} {a b : token} :
  size <= threads /\ means a v \/ threads < size /\ means b v -> means (padded ty rising s size a b) v.
Proof.
  intros cases. unfold padded. set (most := _ * pace s).
  assert (small : threads < size -> threads <= most).
  { destruct (paced _ inside) as [positive [q ->]]. intros below.
    apply Z.mul_le_mono_nonneg_r, Z.div_le_lower_bound; lia. }
  clearbody most.
  assert (bests : means match as_best ty rising a, as_best ty rising b with
                        | Some p, Some q => if Z.land (Z.lxor p q) (Z.ones most) =? 0 then Best ty p else Unknown
                        | _, _ => Unknown end v).
  { destruct (as_best ty rising a) as [p|] eqn:left, (as_best ty rising b) as [q|] eqn:right; try exact I.
    destruct (Z.eqb_spec (Z.land (Z.lxor p q) (Z.ones most)) 0) as [same|]; [|exact I]. apply best_means.
    destruct cases as [[_ meant]|[below%small meant]]; [exact (as_best_sound meant left)|].
    assert (bits : forall r, 0 <= r < threads -> Z.testbit p r = Z.testbit q r).
    { intros r within. apply xorb_eq. apply (f_equal (fun n => Z.testbit n r)) in same.
      now rewrite Z.land_spec, Z.lxor_spec, Z.ones_spec_low, andb_true_r, Z.bits_0 in same by lia. }
    destruct (as_best_sound meant right) as (typed & all & own). split; [easy|split].
    - intros r within. rewrite bits; auto.
    - destruct own as [|(r & within & named & fed)]; [now left|right]. exists r. now rewrite bits. }
  destruct a; try exact bests. destruct (as_sum b) as [[m g]|] eqn:right; [|exact I].
  destruct (_ && _) eqn:checks; [|exact I]. apply andb_prop in checks as [[typed <-%Z.eqb_eq]%andb_prop gone].
  destruct cases as [[_ meant]|[below%small meant]]; [exact meant|]. split; [exact (fits_sound typed meant)|].
  pose proof (vanishes_sound gone below) as same. rewrite weigh_minus in same.
  replace (weigh f) with (weigh g) by lia. exact (as_sum_sound meant right).
Qed.

Lemma choose_sound {condition yes no : token} {u v : Z} :
  means condition u -> means (if truthy u then yes else no) v -> means (choose ty rising s condition yes no) v.
Proof.
  unfold choose. destruct token_eq_dec as [->|_]; [now destruct truthy|]. destruct condition; try easy; cbn [means].
  1, 2: intros -> meant; apply padded_sound; destruct (Z.leb_spec size threads); auto.
  intros (p & q & first_best & second_best & order) meant.
  destruct (as_best ty rising yes) eqn:left, (as_best ty rising no) eqn:right; try exact I.
  destruct (_ && _) eqn:checks; [|exact I]. apply andb_prop in checks as [->%Z.eqb_eq ->%Z.eqb_eq]. apply best_means.
  destruct order as [[-> ordered]|[-> ordered]].
  - rewrite (best_unique (as_best_sound meant left) second_best). now apply (best_of_both first_best).
  - rewrite (best_unique (as_best_sound meant right) first_best), Z.lor_comm. now apply (best_of_both second_best).
Qed.

Theorem token_of_sound {M : launch} {env : valuation} {inputs vars : positive -> token} :
  (forall i, means (inputs i) (input M i)) -> (forall x, means (vars x) (env x)) ->
  forall t, means (token_of ty rising s inputs vars t) (eval M env t).
Proof.
  intros known_inputs known_vars.
  induction t as [n|x|i|op a IHa b IHb c IHc]; cbn [eval]; [easy|apply known_vars|apply known_inputs|].
  pose proof (operate_sound (contents M) op (eval M env c) IHa IHb) as general. destruct op; try exact general.
  cbn [token_of compute]. destruct (token_of ty rising s inputs vars a) eqn:condition;
    [|rewrite IHa; now destruct truthy|..];
    apply (choose_sound IHa); now destruct truthy.
Qed.
End Meaning.
